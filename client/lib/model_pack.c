/* A model as bytes: the message that would load it, and what its reader has learnt besides. */
#include "client/formats/system.h"

#include "client/formats/atom_name.h"
#include "protocol/model_wire.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>

/* Users keep these bytes, in pickles. A change of the message or of the names needs a new number, and the old must
 * still be read. */
#define PACKED_FORMAT 1
static_assert(sizeof(struct erg_atom_name) == 64, "names are packed as they lie in memory");

int erg_model_pack(const erg_model *model, char **bytes, size_t *size)
{
    int error = model && bytes && size ? erg__model_validate(model) : ERG_NULL_ARGUMENT();
    if (error)
        return error;
    struct erg_draft draft = erg__draft(NULL);
    erg__draft_number(&draft, draft.head, "packed_format", PACKED_FORMAT);
    erg__model_to_wire(&draft, model);
    if (model->elements)
        erg__draft_array(&draft, draft.head, "elements", ERG_UINT8, model->elements, model->atoms);
    if (model->names)
        erg__draft_array(&draft, draft.head, "names", ERG_UINT8, model->names, model->atoms * sizeof *model->names);
    erg__draft_texts(&draft, draft.head, "notes", (const char *const *)model->notes, model->note_count);
    return erg__draft_finish(&draft, bytes, size);
}

/* Leaves *items NULL if the key is absent. The caller frees it even after a failure. */
static int read_by_atom(const struct erg_msg *msg, const char *key, size_t bytes, void **items)
{
    struct erg_array array;
    int error = erg__msg_array(msg, msg->head, key, ERG_UINT8, &array);
    *items = array.items;
    if (!error && array.items && array.count != bytes)
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" has %zu bytes, not %zu", key, array.count, bytes);
    return error;
}

/* Others rely on text that ends, and index by these numbers. */
static bool is_sound(const struct erg_atom_name *names, size_t atom)
{
    const struct erg_atom_name *name = &names[atom];
    const char *const texts[] = { name->atom, name->residue, name->chain, name->segment, name->written_number };
    for (size_t k = 0; k < ERG_COUNT(texts); k++)
        if (texts[k][ERG_NAME_SIZE - 1])
            return false;
    const bool *const flags[] = { &name->hetero, &name->starts_early, &name->has_namesake };
    for (size_t k = 0; k < ERG_COUNT(flags); k++)
        if (*(const unsigned char *)flags[k] > 1)
            return false;
    if ((size_t)name->first_atom == atom)
        return name->residue_index == (atom ? name[-1].residue_index + 1 : 0);
    return atom && name->first_atom == name[-1].first_atom && name->residue_index == name[-1].residue_index;
}

static int read_extras(erg_model *model, const struct erg_msg *msg)
{
    int error;
    if ((error = read_by_atom(msg, "elements", model->atoms, (void **)&model->elements)) ||
        (error = read_by_atom(msg, "names", model->atoms * sizeof *model->names, (void **)&model->names)))
        return error;
    for (size_t atom = 0; model->names && atom < model->atoms; atom++)
        if (!is_sound(model->names, atom))
            return ERG_FAIL(ERG_E_MESSAGE, "the name of atom %zu is damaged", atom);
    const cJSON *note, *notes = erg__json_get(msg->head, "notes");
    cJSON_ArrayForEach (note, notes)
        if (!error && cJSON_IsString(note))
            error = erg__model_note(model, "%s", note->valuestring);
    return error;
}

static int read_packed(erg_model **model, const struct erg_msg *msg)
{
    int format = 0, error;
    if ((error = erg__json_require(msg->head, "packed_format")) ||
        (error = erg__json_integer(msg->head, "packed_format", 1, INT_MAX, &format)))
        return error;
    if (format > PACKED_FORMAT)
        return ERG_FAIL(ERG_E_MESSAGE, "its format, %d, is from a later version than " ERG_VERSION, format);
    return (error = erg__model_from_wire(model, msg)) ? error : read_extras(*model, msg);
}

int erg_model_unpack(erg_model **model, const void *bytes, size_t size)
{
    if (!model || !bytes)
        return ERG_NULL_ARGUMENT();
    struct erg_msg msg;
    erg_model *read = NULL;
    int error = erg__msg_parse(&msg, bytes, size);
    if (!error) {
        error = read_packed(&read, &msg);
        erg__msg_free(&msg);
    }
    if (error) {
        erg__model_free(read);
        return ERG_FAIL(error == ERG_E_MEMORY ? error : ERG_E_FILE, "cannot unpack the model: %s", erg__message());
    }
    *model = read;
    return 0;
}
