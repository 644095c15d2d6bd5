#include "kernels/program.h"

#include <stdlib.h>

static int upload_tables(struct erg_engine *engine, void **tables, const struct erg_planned *planned)
{
    int error = engine->allocate(engine, tables, planned->tables_bytes);
    if (error)
        return error;
    error = engine->upload(engine, *tables, planned->tables, planned->tables_bytes);
    if (error)
        engine->release(engine, *tables, planned->tables_bytes);
    return error;
}

int erg__program_load(struct erg_program **program, struct erg_engine *engine, const struct erg_model *model)
{
    struct erg_planned planned;
    struct erg_grain grain = engine->grain;
    const char *tile_atoms = getenv("ERG_TILE_ATOMS"); /* so that the tests' small models are searched */
    if (tile_atoms)
        grain.tile_atoms = (uint32_t)strtoul(tile_atoms, NULL, 10);
    grain.local_bytes = (uint32_t)engine->local_bytes;
    int error = erg__plan(&planned, model, grain);
    if (error)
        return error;
    void *tables = NULL;
    struct erg_program *made = malloc(sizeof *made);
    error = made ? upload_tables(engine, &tables, &planned) : ERG_NO_MEMORY();
    free(planned.tables);
    if (error) {
        free(made);
        return error;
    }
    struct erg_lane_layout layout = erg__layout_for(model, planned.plan.sites);
    size_t areas = (size_t)layout.slots * erg__areas_a_slot(&planned.plan, &layout);
    size_t sequences_at = areas * planned.plan.scratch_bytes;
    size_t privates_at = sequences_at + (model->use ? ERG_ROUND_UP(areas * sizeof(uint64_t), ERG_BUS_LINE) : 0);
    *made = (struct erg_program){
        .engine = engine,
        .plan = planned.plan,
        .tables = tables,
        .tables_bytes = planned.tables_bytes,
        .scratch_bytes = privates_at + (size_t)engine->private_copies * erg__private_bytes(&planned.plan),
        .sequences_at = sequences_at,
        .privates_at = privates_at,
        .fits_a_worker = !planned.needs_gang && planned.frame_bytes <= engine->local_bytes,
        .layout = layout,
        .work = { planned.work[0], planned.work[1] },
    };
    *program = made;
    return 0;
}

void erg__program_free(struct erg_program *program)
{
    if (program)
        program->engine->release(program->engine, program->tables, program->tables_bytes);
    free(program);
}
