/* Poses through the command, the socket and a lane that is full of garbage. The system is three ions, so every
 * expected value is Coulomb's law. */
#include "protocol/ligand.h"
#include "protocol/pose_record.h"
#include "tests/command.h"
#include "tests/script.h"
#include "tests/support/by_hand.h"
#include "tests/support/garbage.h"

#define RECEPTOR "Na 0 0 0\nNa 1.5 0 0\n"

/* Two bonded cations and an anion. */
static const char *ions(void)
{
    return temp_file("ions.xml",
                     "<System version='1'><Particles><Particle mass='23'/><Particle mass='23'/><Particle mass='35.45'/>"
                     "</Particles><Forces><Force type='HarmonicBondForce' version='2' usesPeriodic='0'><Bonds>"
                     "<Bond p1='0' p2='1' d='.14' k='2e5'/></Bonds></Force>"
                     "<Force type='NonbondedForce' version='4' method='0'><Particles><Particle q='1' sig='.3' eps='0'/>"
                     "<Particle q='1' sig='.3' eps='0'/><Particle q='-1' sig='.3' eps='0'/></Particles>"
                     "</Force></Forces></System>");
}

/* For the anion so many nm along x. */
static double attraction(double x)
{
    return -COULOMB_CONSTANT * (1 / x + 1 / (x - 0.15));
}

static void assert_ranked(const char **out, int frame, double interaction)
{
    cJSON *line = take_line(out);
    assert_near(json_number(line, "frame"), frame, 0);
    assert_near(json_number(line, "interaction"), interaction, difference_tolerance(interaction));
    assert_near(json_number(line, "internal"), 0, 0);
    cJSON_Delete(line);
}

static void test_score_ranks_a_file_of_poses(void **state)
{
    (void)state;
    const char *frame = temp_file("complex.xyz", "3\n\n" RECEPTOR "Cl 9 0 0\n");
    const char *poses = temp_file("poses.xyz", "1\n\nCl 0 0 0\n1\n\nCl 8 0 0\n1\n\nCl 5 0 0\n");
#define score(...) erg("score", ions(), frame, "--ligand", "index 2", "--poses", __VA_ARGS__)
    const char *out = succeeded(score(poses, "--json"));
    assert_ranked(&out, 2, attraction(0.5));
    assert_ranked(&out, 1, attraction(0.8));
    assert_string_equal(
        out, "{\"rank\":3,\"frame\":0,\"status\":\"clash\",\"interaction\":null,\"internal\":null,\"total\":null}\n");
    out = succeeded(score(poses, "--json", "--forces", "--top", "1"));
    cJSON *best = take_line(&out);
    assert_near(*json_numbers(best, "forces", 3), -COULOMB_CONSTANT * (1 / 0.25 + 1 / 0.1225), 0.01);
    assert_string_equal(out, "");
    cJSON_Delete(best);
    assert_contains(succeeded(score(poses, "--csv", "--frames", "0:2")), "\n2,0,clash,,,\n");
    assert_contains(succeeded(score(poses, "--units", "kcal")),
                    text_of("%.2f", trunc(attraction(0.5) / 0.04184) / 100));
    assert_failed(score(frame), 1, "complex.xyz has the whole complex");
    assert_failed(erg("score", ions(), frame, "--ligand", "index 1"), 1, "(atoms 1 and 0, counting from 0)");
    assert_failed(erg("score", ions(), frame), 2, "needs --ligand");
}

static void test_score_gives_whole_frames_their_own_receptors(void **state)
{
    (void)state;
    const char *frames = temp_file("frames.xyz", "3\n\n" RECEPTOR "Cl 9 0 0\n3\n\n" RECEPTOR "Cl 7 0 0\n"
                                                 "3\n\nNa 10 0 0\nNa 11.5 0 0\nCl 18 0 0\n");
    const char *out = succeeded(erg("score", ions(), frames, "--ligand", "index 2", "--json"));
    assert_ranked(&out, 1, attraction(0.7));
    assert_ranked(&out, 2, attraction(0.8));
    assert_ranked(&out, 0, attraction(0.9));
}

/* Four frames at one place and four at another, twice over. The autocorrelations are 9/16 and 2/16, then negative. */
static void test_binding_allows_for_correlated_frames(void **state)
{
    (void)state;
    const char *text = "3\n\n" RECEPTOR "Cl 0 0 0\n";
    for (int frame = 0; frame < 16; frame++)
        text = text_of("%s3\n\n" RECEPTOR "Cl %d 0 0\n", text, frame & 4 ? 5 : 8);
    const char *frames = temp_file("frames.xyz", text);
    const struct output output = erg("binding", ions(), frames, "--ligand", "index 2", "--json");
    cJSON *answer = parse_json(succeeded(output));
    const cJSON *total = cJSON_GetObjectItem(answer, "total"), *terms = cJSON_GetObjectItem(answer, "terms");
    const double deviation = (attraction(0.8) - attraction(0.5)) / 2 * sqrt(16. / 15),
                 independent = 16 / (1 + 22. / 16);
    assert_near(json_number(total, "mean"), (attraction(0.5) + attraction(0.8)) / 2, 1e-6);
    assert_near(json_number(total, "deviation"), deviation, 1e-6);
    assert_near(json_number(total, "independent"), independent, 1e-6);
    assert_near(json_number(total, "error"), deviation / sqrt(independent), 1e-6);
    assert_near(json_number(cJSON_GetObjectItem(terms, "coulomb"), "mean"), json_number(total, "mean"), 1e-6);
    assert_near(json_number(cJSON_GetObjectItem(terms, "bond"), "mean"), 0, 1e-6);
    assert_contains(output.err, "1 of 17 frames are clashes or invalid");
    cJSON_Delete(answer);
    assert_contains(succeeded(erg("binding", ions(), frames, "--ligand", "index 2")), "over 16 frames");
    assert_contains(succeeded(erg("binding", ions(), frames, "--ligand", "index 2", "--csv")), "total\n0,clash,,");
}

static void test_the_socket(void **state)
{
    connect_script(state);
    assert_refused(ask("\"open\",\"use\":\"poses\",\"model\":" TRIO), "argument", "ligand");
    assert_refused(ask("\"open\",\"ligand\":[2],\"model\":" TRIO), "argument", "poses");
    assert_refused(ask("\"open\",\"use\":\"poses\",\"ligand\":[3],\"model\":" TRIO), "argument", "out of range");
    const char *id = json_string(ask("\"open\",\"use\":\"poses\",\"ligand\":[2],\"model\":" TRIO), "handle");
    id = text_of("%s", id);
    assert_refused(ask_handle("score", ",\"positions\":[0,0,0]"), "argument", "no receptor");
    assert_near(json_number(ask_handle("set_receptor", ",\"positions\":[0,0,0, 0.35,0,0, 0,0,0]"), "energy"),
                pair_energy(0.35), 1e-9);
    ask_handle("score", ",\"poses\":2,\"forces\":true,\"positions\":[0.75,0,0, 3,0,0]");
    const double want = pair_energy(0.4) + pair_energy(0.75);
    assert_near(inline_item("interactions", 0)->valuedouble, want, 1e-5);
    assert_int_equal(inline_item("statuses", 1)->valueint, ERG_CLASH);
    assert_true(inline_item("forces", 0)->valuedouble < 0);
    ask_handle("binding", ",\"positions\":[1,0,0, 1.35,0,0, 1.75,0,0]");
    assert_near(inline_item("interactions", 0)->valuedouble, want, 1e-9);
    assert_string_equal(inline_item("term_names", 0)->valuestring, "lj");
    assert_near(inline_item("terms", 0)->valuedouble, want, 1e-9);
    close_script(state);
}

/* Random bytes, under heads that let them at the area. Every bell is answered. */
static void test_garbage_records(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_make(trial->row, 1, 1);
    uint64_t seed = 1;
    assert_ok(erg__ligand_mark(input.model, 8, ATOMS(0, 1, 2, 3, 4, 5, 6, 7)));
    input.model->use = ERG_FOR_POSES;
    struct hand_lane lane = hand_lane_open(shared_daemon(), input.model, HAND_SERVED);
    for (int turn = 0; turn < 24; turn++) {
        const union erg_bell bell = {
            .frames = 1,
            .operation = turn % 3 ? ERG_LOOK : ERG_ROUNDS,
            .flags = (trial->precision ? ERG_WIDE : 0) | (random_bits(&seed) & (ERG_SHEARED | ERG_WITH_FORCES)),
        };
        struct erg_pose_record *record = hand_lane_at(&lane, lane.layout.input, 0);
        fill_randomly(record, lane.layout.energies - lane.layout.input, &seed);
        record->head = (struct erg_record_head){ 1, 1 };
        record->piece %= turn % 2 ? ERG_PIECES : UINT32_MAX;
        hand_lane_ring(&lane, bell);
        assert_true(*hand_lane_await(&lane, bell) == ERG_ENDED);
    }
    hand_lane_close(&lane);
    case_free(&input);
}

int main(void)
{
    static const struct recipe recipes[] = {
        { "garbage for a table", 64, ERG_CUTOFF_PERIODIC, .lj_types = 3 },
        { "garbage for GB", 64, ERG_NO_CUTOFF, .gb = true, .gb_form = ERG_GB_TANH, .necks = true },
    };
    add_test("score ranks a file of poses", test_score_ranks_a_file_of_poses, NULL);
    add_test("score gives whole frames their own receptors", test_score_gives_whole_frames_their_own_receptors, NULL);
    add_test("binding allows for correlated frames", test_binding_allows_for_correlated_frames, NULL);
    add_test("the socket", test_the_socket, NULL);
    for (size_t k = 0; k < ERG_COUNT(recipes); k++)
        add_test_in_each_precision(recipes[k].name, test_garbage_records, &recipes[k]);
    return run_added_tests();
}
