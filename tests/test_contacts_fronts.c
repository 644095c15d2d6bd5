/* Contacts and clashing pairs through the command and the socket. */
#include "tests/command.h"
#include "tests/script.h"

#define TRIO_POSITIONS ",\"positions\":[[0,0,0],[0.4,0,0],[2.7,0,0]]"

static const char *two_frames(double first_angstroms, double second_angstroms)
{
    return temp_file("pair.xyz",
                     text_of("%s%s", pair_frame(CUBE(30), first_angstroms), pair_frame(CUBE(30), second_angstroms)));
}

static void contacts_come_in_each_format(void **state)
{
    (void)state;
    const char *system = periodic_pair(), *frames = two_frames(26.25, 8);
    assert_string_equal(succeeded(erg("contacts", system, frames, "--within=0.5", "--json")),
                        "{\"frame\":0,\"pairs\":[[0,1,0.375]]}\n{\"frame\":1,\"pairs\":[]}\n");
    const char *out = succeeded(erg("contacts", system, frames, "--within=0.5", "--csv"));
    assert_contains(out, "frame,i,j,atom_i,atom_j,distance\n0,0,1,");
    assert_contains(out, "#1,0.375\n");
    out = succeeded(erg("contacts", system, frames, "--within=0.5", "--energies"));
    assert_contains(out, text_of(" 0.3750 %13.4f\n\nFrame 1: 0 pairs\n", pair_energy(0.375)));
    out = succeeded(erg("contacts", system, frames, "--above=-0.1", "--units=kcal", "--json"));
    assert_contains(out, "{\"frame\":0,\"pairs\":[]}\n");
    cJSON *line = parse_json(strchr(out, '\n'));
    assert_near(json_numbers(line, "pairs", 4)[3], pair_energy(0.8) / 4.184, 1e-6);
    cJSON_Delete(line);
}

static void selections_choose_the_pairs(void **state)
{
    (void)state;
    const char *system = periodic_pair(), *frames = two_frames(3.75, 8);
    assert_contains(succeeded(erg("contacts", system, frames, "--within=1", "--between=index 1", "--json")), "[0,1,");
    assert_contains(
        succeeded(erg("contacts", system, frames, "--within=1", "--between=index 1", "--and=index 1", "--json")),
        "{\"frame\":0,\"pairs\":[]}");
    assert_failed(erg("contacts", system, frames, "--within=1", "--between=index 0 and index 1"), 1, "--between");
}

static void bad_searches_are_refused(void **state)
{
    (void)state;
    const char *system = periodic_pair(), *frames = two_frames(4, 8);
    assert_failed(erg("contacts", system, frames), 2, "--within");
    assert_failed(erg("contacts", system, frames, "--within=0"), 2, "--within");
    assert_failed(erg("contacts", system, frames, "--within=1", "--and=all"), 2, "--between");
    assert_failed(erg("contacts", system, frames, "--within=1.6"), 1, "frame 0: the box");
}

static void eval_names_the_pair_of_a_clash(void **state)
{
    (void)state;
    const char *system = periodic_pair(), *frames = two_frames(4, 29.9);
    const char *out = succeeded(erg("eval", system, frames, "--json"));
    require(strstr(out, "\"clash\":") > strchr(out, '\n'));
    cJSON *line = parse_json(strchr(out, '\n'));
    const cJSON *clash = cJSON_GetObjectItem(line, "clash");
    assert_same_bits(json_numbers(clash, "atoms", 2), ((double[]){ 0, 1 }), 2);
    assert_near(json_number(clash, "distance"), 0.01, 1e-6);
    cJSON_Delete(line);
    assert_contains(succeeded(erg("eval", system, frames)), "#1) are 0.01 nm apart\n");
    assert_contains(erg("eval", system, frames, "--csv").err, "frame 1 is a clash: atoms 0 (");
}

static void only_so_many_clashes_are_named(void **state)
{
    (void)state;
    const char *frame = pair_frame(CUBE(30), 0);
    char *text = allocate(1002, strlen(frame)), *end = text;
    for (int k = 0; k < 1001; k++)
        end = stpcpy(end, frame);
    const struct output output = erg("eval", periodic_pair(), temp_file("clashes.xyz", text), "--json");
    assert_contains(succeeded(output),
                    "\"distance\":0}}\n{\"frame\":1000,\"status\":\"clash\",\"total\":null,\"terms\":null}\n");
    assert_contains(output.err, "--frames 1000:");
}

static void the_socket_gives_a_list_in_stretches(void **state)
{
    (void)state;
    const char *id = text_of("%s", json_string(served(ask("\"open\",\"use\":\"contacts\",\"model\":" TRIO)), "handle"));
    const cJSON *head = served(ask_handle("contacts", TRIO_POSITIONS ",\"within\":1,\"most\":2,\"energies\":true"));
    assert_near(json_number(head, "count"), 3, 0);
    require(cJSON_IsTrue(cJSON_GetObjectItem(head, "more")));
    assert_same_bits(json_numbers(head, "pairs", 4), ((double[]){ 0, 1, 0, 2 }), 4);
    assert_near(item("distances", 1), 0.3, 1e-6);
    assert_near(item("energies", 0), pair_energy(0.4), 1e-5);
    head = served(ask_handle("contacts", TRIO_POSITIONS ",\"within\":1,\"skip\":2,\"binary\":true"));
    require(cJSON_IsFalse(cJSON_GetObjectItem(head, "more")));
    assert_memory_equal(binary_array("pairs", 2, sizeof(int32_t)), ((int32_t[]){ 1, 2 }), sizeof(int32_t[2]));
    head = served(ask_handle("contacts", TRIO_POSITIONS ",\"above\":-0.3,\"first\":[0,1,0]"));
    assert_same_bits(json_numbers(head, "pairs", 2), ((double[]){ 1, 2 }), 2);
    head = served(ask_handle("contacts", TRIO_POSITIONS ",\"within\":1,\"skip\":9,\"binary\":true"));
    assert_near(json_number(cJSON_GetObjectItem(head, "pairs"), "count"), 0, 0);
    head = served(ask_handle("worst_pair", ",\"positions\":[0,0,0,1,0,0,1.01,0,0]"));
    require(json_number(head, "i") == 1 && json_number(head, "j") == 2);
    assert_refused(ask_handle("contacts", TRIO_POSITIONS ",\"within\":2"), "box", "half its least width");
    assert_refused(ask_handle("contacts", TRIO_POSITIONS ",\"within\":1,\"skip\":-1"), "message", "skip");
    served(ask_handle("release", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contacts_come_in_each_format),
        cmocka_unit_test(selections_choose_the_pairs),
        cmocka_unit_test(bad_searches_are_refused),
        cmocka_unit_test(eval_names_the_pair_of_a_clash),
        cmocka_unit_test(only_so_many_clashes_are_named),
        cmocka_unit_test_setup_teardown(the_socket_gives_a_list_in_stretches, connect_script, close_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
