/* Sound requests for operations with a few values spoilt. Each is served or refused, and the handle stays right. */
#include "tests/script.h"

#include <math.h>
#include <stdlib.h>

#define SPOILINGS 600
#define MOST_NODES 256

#define BOX "[3,0,0,0,3,0,0,0,3]"
#define PLACES "\"positions\":[[0,0,0],[0.4,0,0],[1.5,1.5,1.5]]"
#define SET_STATE "\"op\":\"set_state\"," PLACES ",\"box\":" BOX ",\"present\":[1,1,0]"

static const struct use {
    const char *name, *requests[6];
    const char *check, *energy_key; /* a request that gives the energy of PLACES */
} USES[] = {
    { "trials",
      { SET_STATE,
        ("\"op\":\"trial\",\"moves\":[{\"atoms\":[1,0],\"positions\":[[0,0.35,0],[0,0,0]]},{\"delete\":0},"
         "{\"insert\":2,\"candidates\":2,\"positions\":[-0.5,0,0,0,-0.5,0]},{\"box\":" BOX "," PLACES "}]"),
        "\"op\":\"trial\",\"commit\":0,\"moves\":[{\"atoms\":{\"count\":1},\"positions\":{\"offset\":8,\"count\":3}}]",
        "\"op\":\"commit\",\"candidate\":3", "\"op\":\"widom\",\"molecule\":2,\"positions\":[[[1,0,0]],[[2,2,2]]]",
        "\"op\":\"get_state\"" },
      SET_STATE,
      "energy" },
    { "sweeps",
      { ("\"op\":\"sweep\"," PLACES ",\"moves\":20,\"seed\":1,\"temperature\":100,\"chains\":1,\"boxes\":" BOX
         ",\"counts\":[0,0,0],\"present\":[1,1,1],\"fixed\":[0,0,1],\"translation\":0.1,\"rotation\":0.1,"
         "\"volume_interval\":5,\"pressure\":1,\"volume_step\":0.1") },
      "\"op\":\"sweep\"," PLACES ",\"moves\":0,\"seed\":1,\"temperature\":100",
      "energies" },
    { "groups",
      { ("\"op\":\"groups\"," PLACES ",\"frames\":1,\"boxes\":" BOX
         ",\"group_of\":[0,1,-1],\"room\":3,\"atom_energies\":true") },
      "\"op\":\"groups\"," PLACES,
      "totals" },
    { "minima",
      { ("\"op\":\"minimize\"," PLACES ",\"frames\":1,\"boxes\":" BOX
         ",\"frozen\":[0,0,1],\"tolerance\":1,\"most_steps\":20") },
      "\"op\":\"minimize\"," PLACES ",\"frozen\":[1,1,0]",
      "energies" },
};

static const char *const SPOILT[] = {
    "-1",
    "0",
    "1",
    "2",
    "3",
    "0.5",
    "129",
    "300",
    "1e6",
    "1e9",
    "2147483647",
    "2147483648",
    "4294967296",
    "1e15",
    "1e300",
    "-1e300",
    "1e-300",
    "null",
    "true",
    "\"x\"",
    "[]",
    "[[]]",
    "{}",
    "[1,1]",
    "{\"count\":3}",
    "{\"count\":9}",
    "{\"count\":1e18}",
    "{\"offset\":250,\"count\":1}",
};

struct node {
    cJSON *parent, *item;
};

/* Replaces, removes or repeats one value, at any depth. A sweep keeps its length, since a long one is no error. */
static void spoil(cJSON *request, uint64_t *seed)
{
    struct node nodes[MOST_NODES] = { { NULL, request } };
    size_t count = 1;
    for (size_t k = 0; k < count; k++)
        for (cJSON *child = nodes[k].item->child; child && count < MOST_NODES; child = child->next)
            if (!cJSON_IsNumber(child) || child != cJSON_GetObjectItem(request, "moves"))
                nodes[count++] = (struct node){ nodes[k].item, child };
    if (count == 1)
        return;
    const struct node node = nodes[1 + random_below(seed, count - 1)];
    require(node.item != NULL);
    const size_t way = random_below(seed, 8);
    cJSON *other = way ? parse_json(SPOILT[random_below(seed, ERG_COUNT(SPOILT))]) : cJSON_Duplicate(node.item, true);
    if (way == 1) {
        cJSON_Delete(other);
        cJSON_Delete(cJSON_DetachItemViaPointer(node.parent, node.item));
    } else if (!way) {
        cJSON_AddItemToArray(node.parent, other); /* A duplicate has its key already. */
    } else if (node.item->string) {
        cJSON_ReplaceItemInObjectCaseSensitive(node.parent, node.item->string, other);
    } else {
        cJSON_ReplaceItemViaPointer(node.parent, node.item, other);
    }
}

static void spoilt_requests_are_served_or_refused(void **state)
{
    const struct use *use = *state;
    const char *given = getenv("ERG_TEST_SEED");
    uint64_t seed = given ? strtoull(given, NULL, 10) : 1;
    const double data[32] = { 0, 1, 1, 1, NAN, INFINITY, -1e300 };
    const char *id = text_of("%s", json_string(ask("\"open\",\"model\":" TRIO ",\"use\":\"%s\"", use->name), "handle"));
    size_t kinds = 0, refusals = 0;
    while (kinds < ERG_COUNT(use->requests) && use->requests[kinds])
        kinds++;
    require(kinds > 0);
    for (size_t turn = 0; turn < SPOILINGS; turn++) {
        cJSON *request = parse_json(text_of("{%s}", use->requests[turn % kinds]));
        for (size_t left = random_below(&seed, 3); left; left--)
            spoil(request, &seed);
        cJSON_AddNumberToObject(request, "protocol", 1);
        cJSON_AddStringToObject(request, "handle", id);
        char *text = cJSON_PrintUnformatted(request);
        const char *error = cJSON_GetStringValue(cJSON_GetObjectItem(exchange(text, data, sizeof data), "error"));
        if (error && !strstr("message argument box limit", error))
            fail_test("%s: %s: %s", text, error, json_string(reply.head, "message"));
        refusals += error != NULL;
        free(text);
        cJSON_Delete(request);
    }
    assert_in_range(refusals, SPOILINGS / 5, SPOILINGS * 4 / 5);

    exchange(text_of("{\"protocol\":1,\"handle\":\"%s\",%s}", id, use->check), NULL, 0);
    const cJSON *energy = cJSON_GetObjectItem(reply.head, use->energy_key);
    assert_near(cJSON_GetNumberValue(cJSON_IsArray(energy) ? energy->child : energy), pair_energy(0.4), 1e-4);
}

int main(void)
{
    struct CMUnitTest tests[ERG_COUNT(USES)];
    for (size_t k = 0; k < ERG_COUNT(USES); k++)
        tests[k] = (struct CMUnitTest){ USES[k].name, spoilt_requests_are_served_or_refused, connect_script,
                                        close_script, (void *)&USES[k] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
