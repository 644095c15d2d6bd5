#include "client/lib/handle.h"
#include "erg.h"

#include <string.h>

struct buffer {
    struct erg_contact *pairs;
    double *energies;
};

struct reader {
    int (*take)(void *context, const struct erg_contact_part *part);
    void *context;
};

static int make_finder(erg_handle *handle)
{
    erg_model *model;
    int error = erg__handle_refresh(handle);
    if (error || handle->contacts || (error = erg__handle_model(handle, ERG_FOR_CONTACTS, &model)))
        return error;
    error = erg__contacts_create(&handle->contacts, model, handle->lease.precision);
    erg__model_free(model);
    return error;
}

/* Returns the frame's status, or an error. */
static int finish(erg_handle *handle)
{
    int error = erg__handle_drive(handle, ERG_FOR_CONTACTS, erg__contacts_driver(handle->contacts), NULL);
    return error ? error : (int)erg__contacts_outcome(handle->contacts)->status;
}

static int run(erg_handle *handle, const struct erg_contact_call *call)
{
    int error = make_finder(handle);
    return error || (error = erg__contacts_begin(handle->contacts, call)) ? error : finish(handle);
}

static int copy_part(void *context, const struct erg_contact_part *part)
{
    const struct buffer *buffer = context;
    memcpy(buffer->pairs + part->before, part->pairs, part->count * sizeof *part->pairs);
    if (buffer->energies)
        memcpy(buffer->energies + part->before, part->energies, part->count * sizeof *part->energies);
    return 0;
}

int erg_contacts(erg_handle *handle, const struct erg_contact_search *search, size_t room, struct erg_contact *pairs,
                 double *energies, size_t *count)
{
    if (!handle || !search || !count || (room && !pairs))
        return ERG_NULL_ARGUMENT();
    struct buffer buffer = { .pairs = pairs };
    buffer.energies = energies;
    *count = 0;
    int status = run(handle, &(struct erg_contact_call){ *search, 0, room, energies, copy_part, &buffer });
    if (status != ERG_OK)
        return status;
    *count = erg__contacts_outcome(handle->contacts)->total;
    if (pairs && *count > room)
        return ERG_FAIL(ERG_E_LIMIT, "there are %zu contacts, and room for only the first %zu", *count, room);
    return ERG_OK;
}

static int hand_over(void *context, const struct erg_contact_part *part)
{
    const struct reader *reader = context;
    return reader->take(reader->context, part) ? ERG_FAIL(ERG_E_CANCELLED, "the caller ended the list of contacts") : 0;
}

int erg_contacts_in_place(erg_handle *handle, const struct erg_contact_search *search, int with_energies,
                          int (*take)(void *context, const struct erg_contact_part *part), void *context)
{
    if (!handle || !search || !take)
        return ERG_NULL_ARGUMENT();
    struct reader reader = { take, context };
    return run(handle, &(struct erg_contact_call){ *search, 0, SIZE_MAX, with_energies, hand_over, &reader });
}

int erg_worst_pair(erg_handle *handle, const double *positions, const double *box, struct erg_contact *pair)
{
    if (!handle || !pair)
        return ERG_NULL_ARGUMENT();
    int error;
    if ((error = make_finder(handle)) || (error = erg__contacts_begin_worst(handle->contacts, positions, box)) ||
        (error = finish(handle)) < 0)
        return error;
    const struct erg_contact_outcome *outcome = erg__contacts_outcome(handle->contacts);
    if (outcome->has_worst)
        *pair = outcome->worst;
    return outcome->has_worst;
}
