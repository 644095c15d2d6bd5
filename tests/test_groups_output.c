/* Group energies through the command and the socket. */
#include "tests/command.h"
#include "tests/script.h"

#define NAMED_ALA2 data_path("ala2-vacuum/system.prmtop.gz"), data_path("ala2-vacuum/frames.xyz.gz")
#define GROUPS_OF_PAIR "--group", "index 0", "--group", "index 1"

static const char *two_frames_and_a_clash(void)
{
    return temp_file("pair.xyz", text_of("%s%s%s%s", pair_frame(CUBE(30), 4), pair_frame(CUBE(30), 0),
                                         pair_frame(CUBE(30), 5), pair_frame(CUBE(30), 12)));
}

static void json_has_a_line_a_frame(void **state)
{
    (void)state;
    const char *out = succeeded(erg("groups", periodic_pair(), two_frames_and_a_clash(), GROUPS_OF_PAIR, "--json",
                                    "--parts", "--per-atom", "--units", "kcal"));
    assert_contains(out, "\"groups\":[\"index 0\",\"index 1\"]");
    assert_contains(out, "{\"frame\":1,\"status\":\"clash\",\"total\":null,\"remainder\":null,\"pairs\":[],\"lj\":[]");
    cJSON *line = take_line(&out);
    const double energy = pair_energy(0.4) / 4.184, want[9] = { 0, 0, 0, 0, 1, energy, 1, 1, 0 };
    for (size_t k = 0; k < 9; k++)
        assert_near(json_numbers(line, "pairs", 9)[k], want[k], 1e-5);
    assert_near(json_numbers(line, "lj", 3)[1], energy, 1e-5);
    assert_near(json_numbers(line, "coulomb", 3)[1], 0, 0);
    assert_near(json_numbers(line, "atoms", 2)[1], energy / 2, 1e-5);
    assert_near(json_number(line, "total"), energy, 1e-5);
    assert_near(json_number(line, "remainder"), 0, 1e-5);
    cJSON_Delete(line);
}

static void means_leave_out_clashes(void **state)
{
    (void)state;
    const struct output output =
        erg("groups", periodic_pair(), two_frames_and_a_clash(), "--by", "molecule", "--mean", "--json");
    assert_contains(output.err, "leave out 1 of 4 frames");
    cJSON *line = parse_json(succeeded(output));
    assert_near(json_number(line, "frames"), 3, 0);
    assert_near(json_numbers(line, "pairs", 9)[5], (pair_energy(0.4) + pair_energy(0.5)) / 3, 1e-5);
    cJSON_Delete(line);
}

/* Frames of a fluid differ in which pairs interact. */
static void means_of_many_groups_add_up(void **state)
{
    (void)state;
    struct test_case fluid = case_load("lj-fluid");
    cJSON *line = parse_json(
        succeeded(erg("groups", case_file("lj-fluid", "system.xml.gz"), case_file("lj-fluid", "frames.xyz.gz"), "--by",
                      "molecule", "--mean", "--json", "--frames", "0:2")));
    double sum = json_number(line, "remainder"), last = -1;
    const cJSON *pair;
    cJSON_ArrayForEach (pair, cJSON_GetObjectItem(line, "pairs")) {
        const double place = pair->child->valuedouble * (double)fluid.atoms + pair->child->next->valuedouble;
        require(place > last);
        last = place;
        sum += pair->child->next->next->valuedouble;
    }
    require(last > 0);
    assert_near(sum, (case_total(&fluid, 0) + case_total(&fluid, 1)) / 2, case_tolerance(&fluid, 0, ERG_MIXED));
    cJSON_Delete(line);
    case_free(&fluid);
}

static void csv_and_tables_name_the_groups(void **state)
{
    (void)state;
    const char *csv = succeeded(erg("groups", NAMED_ALA2, "--by", "residue", "--csv", "--frames", "0"));
    assert_contains(csv, "frame,a,b,group_a,group_b,energy,lj,coulomb,gb,other\n0,0,0,ACE1,ACE1,");
    assert_contains(csv, "\n0,1,2,ALA2,NME3,");
    assert_contains(csv, "\n0,,,remainder,,");
    assert_contains(succeeded(erg("groups", NAMED_ALA2, "--per-atom", "--csv", "--frames", "0")), "\n0,8,ALA2:CA,");
    const char *xyz = temp_file("pair.xyz", pair_frame(CUBE(30), 4));
    assert_contains(succeeded(erg("groups", periodic_pair(), xyz, GROUPS_OF_PAIR)),
                    "\nindex 0    index 1         -0.585");
    const char *table = succeeded(erg("groups", NAMED_ALA2, "--by", "residue", "--frames", "0", "--top", "2"));
    assert_contains(table, "\n1 more");
    require(!strstr(table, "ACE1       NME3")); /* The ends are furthest apart. */
}

static void tables_rank_the_strongest(void **state)
{
    (void)state;
#define FLUID_BY_ATOM                                                                                                  \
    "groups", case_file("lj-fluid", "system.xml.gz"), case_file("lj-fluid", "frames.xyz.gz"), "--by", "molecule",      \
        "--frames", "0"
    enum { TOP = 7 };
    cJSON *line = parse_json(succeeded(erg(FLUID_BY_ATOM, "--json")));
    const char *table = succeeded(erg(FLUID_BY_ATOM, "--top", text_of("%d", TOP)));
    double last = INFINITY;
    for (int row = 0; row < TOP; row++) {
        double next = 0;
        const cJSON *pair;
        cJSON_ArrayForEach (pair, cJSON_GetObjectItem(line, "pairs")) {
            const double energy = pair->child->next->next->valuedouble;
            next = fabs(energy) < last && fabs(energy) > fabs(next) ? energy : next;
        }
        last = fabs(next);
        table = strstr(table, text_of(" %.4f ", next));
        require(table);
    }
    assert_contains(table, text_of("\n%d more", cJSON_GetArraySize(cJSON_GetObjectItem(line, "pairs")) - TOP));
    cJSON_Delete(line);
}

static void bad_groups_are_refused(void **state)
{
    (void)state;
    assert_failed(erg("groups", NAMED_ALA2, "--group", "resname ALA", "--group", "name CA"), 1,
                  "atom 8 (ALA2:CA) is in both \"resname ALA\" and \"name CA\"");
    assert_failed(erg("groups", NAMED_ALA2, "--group", "resname TRP"), 1, "--group");
    assert_failed(erg("groups", ALA2, "--by", "residue"), 1, "names");
    assert_failed(erg("groups", ALA2), 2, "--by residue|molecule");
    assert_failed(erg("groups", ALA2, "--by", "molecule", "--group", "all"), 2, "not both");
    assert_failed(erg("groups", ALA2, "--by", "chain"), 2, "residue|molecule");
}

static void a_script_gets_the_pairs(void **state)
{
    (void)state;
    const char *id =
        text_of("%s", json_string(served(ask("\"open\",\"model\":" TRIO ",\"use\":\"groups\"")), "handle"));
#define PLACES ",\"positions\":[[0,0,0],[0.4,0,0],[2.5,0,0]]"
    served(ask_handle("groups", PLACES ",\"group_of\":[0,1,-1],\"atom_energies\":true"));
    const double of_third = pair_energy(0.5) + pair_energy(0.9);
    assert_near(item("counts", 0), 3, 0);
    assert_near(json_numbers(reply.head, "pairs", 6)[3], 1, 0);
    assert_near(item("energies", 1), pair_energy(0.4), 1e-5);
    assert_near(json_numbers(reply.head, "parts", 12)[ERG_GROUP_PARTS + ERG_GROUP_LJ], pair_energy(0.4), 1e-5);
    assert_near(item("remainders", 0), of_third, 1e-5);
    assert_near(item("totals", 0), pair_energy(0.4) + of_third, 1e-5);
    assert_near(item("atom_energies", 2), of_third / 2, 1e-5);
    assert_refused(ask_handle("groups", PLACES ",\"group_of\":[0,1,2],\"room\":2"), "limit", "6 pairs");
    assert_refused(ask_handle("groups", PLACES ",\"group_of\":[0,1,-2]"), "argument", "atom 2");
    assert_refused(ask_handle("groups", PLACES ",\"group_of\":[0,1]"), "argument", "expected 3");
}

/* The daemon leaves so large a frame to a thread of its pool. */
static void a_script_gets_the_pairs_of_many_atoms(void **state)
{
    (void)state;
    enum { ATOMS = 5000 };
    struct {
        double positions[ATOMS][3];
        int32_t group_of[ATOMS];
    } *data = allocate(1, sizeof *data);
    data->positions[1][0] = 2;
    data->group_of[1] = 1;
    served(ask("\"open\",\"use\":\"groups\",\"model\":{\"atoms\":%d,"
               "\"tables\":{\"bonds\":{\"atoms\":[0,1],\"values\":[1,6]}}}",
               ATOMS));
    const char *head = HEAD("\"groups\",\"handle\":\"%s\",\"binary\":false,\"positions\":{\"count\":%d},"
                            "\"group_of\":{\"offset\":%zu,\"count\":%d}",
                            json_string(reply.head, "handle"), 3 * ATOMS, sizeof data->positions, ATOMS);
    const nng_ctx cancelled = start(head, data, sizeof *data);
    served(ask("\"cancel\",\"handle\":\"%s\"", json_string(reply.head, "handle")));
    finish(cancelled);
    served(exchange(head, data, sizeof *data));
    assert_near(item("totals", 0), 3, 1e-5);
    assert_near(item("remainders", 0), 3, 1e-5); /* The bond is across two groups. */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_a_line_a_frame),
        cmocka_unit_test(means_leave_out_clashes),
        cmocka_unit_test(means_of_many_groups_add_up),
        cmocka_unit_test(csv_and_tables_name_the_groups),
        cmocka_unit_test(tables_rank_the_strongest),
        cmocka_unit_test(bad_groups_are_refused),
        cmocka_unit_test_setup_teardown(a_script_gets_the_pairs, connect_script, close_script),
        cmocka_unit_test_setup_teardown(a_script_gets_the_pairs_of_many_atoms, connect_script, close_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
