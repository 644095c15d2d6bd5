/* The calls of erg.h for a ligand and its receptor. */
#include "client/lib/handle.h"
#include "erg.h"
#include "protocol/ligand.h"

/* Its lane is opened here, since only this model has the ligand marked. */
static int make_scorer(erg_handle *handle, size_t count, const int32_t *atoms, bool inherits)
{
    erg_model *model;
    struct erg_scorer *made = NULL;
    erg_handle *side = NULL;
    int error = erg__handle_model(handle, ERG_FOR_POSES, &model);
    if (error)
        return error;
    if ((error = erg__ligand_mark(model, count, atoms)) ||
        (error = erg__scorer_create(&made, model, handle->lease.precision)) ||
        (inherits && (error = erg__scorer_inherit(made, handle->scorer))))
        erg__model_free(model);
    else if (!(error = erg__handle_make_beside(&side, handle, model)))
        error = erg__handle_take_lane(side);
    if (error) {
        erg_close(side);
        erg__scorer_free(made);
        return error;
    }
    erg_close(handle->sides[ERG_FOR_POSES]);
    erg__scorer_free(handle->scorer);
    handle->sides[ERG_FOR_POSES] = side;
    handle->scorer = made;
    return 0;
}

int erg_set_ligand(erg_handle *handle, size_t count, const int32_t *atoms)
{
    int error = count && !atoms ? ERG_NULL_ARGUMENT() : erg__handle_refresh(handle);
    return error ? error : make_scorer(handle, count, atoms, false);
}

/* New values have closed the lane, but the ligand and the receptor carry over. */
static int refresh_scorer(erg_handle *handle)
{
    int error = erg__handle_refresh(handle);
    if (error || handle->sides[ERG_FOR_POSES])
        return error;
    if (!handle->scorer)
        return ERG_FAIL(ERG_E_ARGUMENT, "the handle has no ligand yet: call erg_set_ligand() first");
    return make_scorer(handle, erg__scorer_ligand_atoms(handle->scorer), erg__scorer_ligand(handle->scorer), true);
}

static int run(erg_handle *handle, const struct erg_watcher *watcher)
{
    return erg__handle_drive(handle, ERG_FOR_POSES, erg__scorer_driver(handle->scorer), watcher);
}

int erg_set_receptor(erg_handle *handle, const double *positions, const double *box, double *energy)
{
    int error;
    if ((error = refresh_scorer(handle)) || (error = erg__scorer_begin_receptor(handle->scorer, positions, box)) ||
        (error = run(handle, NULL)))
        return error;
    return erg__scorer_receptor(handle->scorer, energy);
}

int erg_score(erg_handle *handle, const struct erg_poses *poses)
{
    if (!poses)
        return ERG_NULL_ARGUMENT();
    int error = refresh_scorer(handle);
    return error || (error = erg__scorer_begin_poses(handle->scorer, poses)) ? error : run(handle, &poses->watcher);
}

int erg_binding_energies(erg_handle *handle, const struct erg_complexes *complexes)
{
    if (!complexes)
        return ERG_NULL_ARGUMENT();
    int error = refresh_scorer(handle);
    if (error || (error = erg__scorer_begin_binding(handle->scorer, complexes)))
        return error;
    return run(handle, &complexes->watcher);
}

const char *erg_binding_term_name(const erg_model *model, size_t term)
{
    enum erg_term terms[ERG_TERM_COUNT];
    return model && term < erg__binding_terms(model, terms) ? erg__term_names[terms[term]] : NULL;
}
