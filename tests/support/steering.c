#include "tests/support/steering.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void reconfigure(const struct daemon *daemon, erg_client *client, const char *settings, const char *limits)
{
    static int mark = 100000;
    char *text = (char *)text_of("{%s%s 'limits': {%s%s 'batch_frames': %d}}", settings, *settings ? "," : "", limits,
                                 *limits ? "," : "", ++mark);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    require(rename(temp_file("next.json", text), daemon->config) == 0 && kill(daemon->pid, SIGHUP) == 0);
    while (status_number(client, "limits", "batch_frames") != mark)
        sleep_ms(1);
}

const cJSON *detailed_status(erg_client *client)
{
    static cJSON *latest;
    char *text;
    assert_ok(erg_daemon_status(client, &text));
    cJSON_Delete(latest);
    latest = parse_json(text);
    free(text);
    return latest;
}

double status_number(erg_client *client, const char *object, const char *key)
{
    return json_number(cJSON_GetObjectItem(detailed_status(client), object), key);
}

static const cJSON *rows_of(const cJSON *status, const char *list)
{
    const cJSON *rows = cJSON_GetObjectItem(status, list);
    require(cJSON_IsArray(rows));
    return rows;
}

int status_rows(erg_client *client, const char *list)
{
    return cJSON_GetArraySize(rows_of(detailed_status(client), list));
}

const cJSON *row_with(const cJSON *status, const char *list, const char *key, double value)
{
    const cJSON *row = rows_of(status, list)->child;
    while (row && cJSON_GetNumberValue(cJSON_GetObjectItem(row, key)) != value)
        row = row->next;
    return row;
}

struct erg_draft draft_with(const char *op, const char *key, const char *text)
{
    struct erg_draft draft = erg__draft(op);
    erg__draft_text(&draft, draft.head, key, text);
    return draft;
}

const char *hand_open(int control, const erg_model *model)
{
    struct erg_draft request = draft_open(model, ERG_DOUBLE, false);
    return text_of("%s", json_string(hand_ask(control, &request)->head, "handle"));
}

const char *hand_open_loaded(int control, const char *model)
{
    struct erg_draft request = draft_with("open", "model", model);
    erg__draft_text(&request, request.head, "precision", "double");
    return text_of("%s", json_string(hand_ask(control, &request)->head, "handle"));
}

double hand_energy(int control, const char *handle, const double *positions, size_t atoms)
{
    struct erg_draft request = draft_evaluate(handle, &(struct erg_request){ 1, positions, .boxes = NULL }, atoms);
    const struct erg_msg *reply = hand_ask(control, &request);
    struct erg_array energies;
    assert_ok(erg__msg_array(reply, reply->head, "energies", ERG_FLOAT64, &energies));
    require(energies.count == 1);
    double energy = *(double *)energies.items;
    free(energies.items);
    return energy;
}

void hand_post(int control, struct erg_draft request)
{
    struct bytes framed = hand_frame(&request);
    bool sent = hand_send(control, framed.data, framed.size);
    free(framed.data);
    require(sent);
}

int hand_error(int control, struct erg_draft request)
{
    return erg__msg_error(hand_try(control, &request));
}
