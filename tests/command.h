/* What the tests of the erg command share. */
#ifndef ERG_TESTS_COMMAND_H
#define ERG_TESTS_COMMAND_H

#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define ALA2 data_path("ala2-vacuum/system.xml.gz"), data_path("ala2-vacuum/frames.xyz.gz")
#define erg(...) run_erg(__VA_ARGS__, "--socket", shared_daemon()->socket)
#define CUBE(edge) "Lattice=\"" #edge " 0 0 0 " #edge " 0 0 0 " #edge "\""

/* Two Lennard-Jones atoms with sigma 0.3 nm and epsilon 1 kJ/mol, a cutoff of 1 nm and a box of 3 nm. */
static inline const char *periodic_pair(void)
{
    return temp_file(
        "pair.xml",
        "<System version='1'><PeriodicBoxVectors><A x='3' y='0' z='0'/><B x='0' y='3' z='0'/><C x='0' y='0' z='3'/>"
        "</PeriodicBoxVectors><Particles><Particle mass='1'/><Particle mass='1'/></Particles><Forces>"
        "<Force type='NonbondedForce' version='4' method='2' cutoff='1' rfDielectric='1' dispersionCorrection='0'>"
        "<Particles><Particle q='0' sig='.3' eps='1'/><Particle q='0' sig='.3' eps='1'/></Particles>"
        "</Force></Forces></System>");
}

static inline const char *pair_frame(const char *comment, double angstroms)
{
    return text_of("2\n%s\nAr 0 0 0\nAr %.6f 0 0\n", comment, angstroms);
}

static inline const char *succeeded(struct output output)
{
    if (output.status != 0)
        fail_test("exit status %d: %s", output.status, output.err);
    return output.out;
}

static inline void assert_failed(struct output output, int status, const char *words)
{
    assert_contains(output.err, words);
    assert_int_equal(output.status, status);
}

/* Parses one line of JSON and moves past it. */
static inline cJSON *take_line(const char **text)
{
    const char *end = strchr(*text, '\n');
    require(end);
    cJSON *line = parse_json(text_of("%.*s", (int)(end - *text), *text));
    *text = end + 1;
    return line;
}

static inline double number_in(const char *text, const char *key)
{
    cJSON *line = take_line(&text);
    double number = json_number(line, key);
    cJSON_Delete(line);
    return number;
}

/* Many frames of the pair, at distances that come round every 13, and then `ending`. */
static inline const char *long_run(int frames, const char *ending)
{
    const char *path = temp_file("long.xyz", "");
    FILE *file = fopen(path, "w");
    require(file);
    for (int frame = 0; frame < frames; frame++)
        fputs(pair_frame(CUBE(30), 3 + 0.1 * (frame % 13)), file);
    require(fputs(ending, file) >= 0 && fclose(file) == 0);
    return path;
}

/* The JSON holds these frames of a long run, and nothing else. */
static inline void assert_long_run(const char *out, int start, int stop, int step)
{
    for (int frame = start; frame < stop; frame += step) {
        cJSON *line = take_line(&out);
        assert_near(json_number(line, "frame"), frame, 0);
        assert_near(json_number(line, "total"), pair_energy(0.3 + 0.01 * (frame % 13)), 1e-4);
        cJSON_Delete(line);
    }
    assert_string_equal(out, "");
}

#endif
