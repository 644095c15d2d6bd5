/* Cases from tests/data or $ERG_REFERENCE, and the accuracy that ergd states. */
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

cJSON *parse_json(const char *text)
{
    cJSON *json = cJSON_Parse(text);
    if (!json)
        fail_test("this is not JSON: %s", text);
    return json;
}

double json_number(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    if (!cJSON_IsNumber(item))
        fail_test("there is no number called \"%s\"", key);
    return item->valuedouble;
}

double json_number_or_zero(const cJSON *object, const char *key)
{
    return cJSON_HasObjectItem(object, key) ? json_number(object, key) : 0;
}

double *json_numbers(const cJSON *object, const char *key, size_t count)
{
    const cJSON *row, *rows = cJSON_GetObjectItemCaseSensitive(object, key);
    double *numbers = allocate(count, sizeof(double));
    size_t found = 0;
    cJSON_ArrayForEach (row, rows)
        for (const cJSON *item = row->child ? row->child : row; item; item = row->child ? item->next : NULL) {
            require(found < count && cJSON_IsNumber(item));
            numbers[found++] = item->valuedouble;
        }
    require(found == count);
    return numbers;
}

const char *json_string(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    if (!cJSON_IsString(item))
        fail_test("there is no string called \"%s\"", key);
    return text_of("%s", item->valuestring);
}

/* Frame k goes to place k * stride, so a stride of 0 only counts them. */
static size_t read_frames(struct test_case *loaded, const char *path, size_t stride)
{
    erg_reader *reader;
    assert_ok(erg_reader_open(&reader, path, loaded->atoms));
    size_t frames = 0;
    int result;
    while ((result = erg_reader_next(reader, case_positions(loaded, frames * stride),
                                     case_box(loaded, frames * stride))) == 1)
        frames++;
    assert_ok(result);
    erg_reader_close(reader);
    return frames;
}

static void make_room(struct test_case *loaded, size_t frames)
{
    loaded->positions = allocate(frames * loaded->atoms * 3, sizeof(double));
    loaded->boxes = allocate(frames * 9, sizeof(double));
}

struct test_case case_with_frames(erg_model *model, const char *frames_path)
{
    struct test_case loaded = { .model = model };
    require(frames_path);
    loaded.atoms = erg_model_atoms(loaded.model);
    make_room(&loaded, 1);
    make_room(&loaded, read_frames(&loaded, frames_path, 0) + 1);
    loaded.frames = read_frames(&loaded, frames_path, 1);
    if (loaded.boxes[0] == 0 && loaded.boxes[1] == 0 && loaded.boxes[2] == 0)
        loaded.boxes = NULL;
    return loaded;
}

struct test_case case_read(const char *system_path, const char *frames_path)
{
    erg_model *model;
    require(system_path);
    assert_ok(erg_model_read(&model, system_path));
    return case_with_frames(model, frames_path);
}

static double *read_numbers(const char *path, size_t count)
{
    double *numbers = allocate(count, sizeof(double));
    const char *text = read_text(path);
    for (size_t i = 0; i < count; i++) {
        char *end;
        numbers[i] = strtod(text, &end);
        require(end != text);
        text = end;
    }
    return numbers;
}

const char *case_file(const char *name, const char *file)
{
    return data_path(text_of("%s/%s", name, file));
}

struct test_case case_load(const char *name)
{
    struct test_case loaded = case_read(case_file(name, "system.xml.gz"), case_file(name, "frames.xyz.gz"));
    loaded.forces = read_numbers(case_file(name, "forces.txt.gz"), 3 * loaded.atoms);
    loaded.expected = parse_json(read_text(case_file(name, "expected.json")));
    require((int)loaded.frames == cJSON_GetArraySize(cJSON_GetObjectItem(loaded.expected, "frames")));
    return loaded;
}

void case_free(struct test_case *loaded)
{
    erg_model_free(loaded->model);
    cJSON_Delete(loaded->expected);
}

double *case_positions(const struct test_case *loaded, size_t frame)
{
    return loaded->positions + frame * loaded->atoms * 3;
}

double *case_box(const struct test_case *loaded, size_t frame)
{
    return loaded->boxes ? loaded->boxes + frame * 9 : NULL;
}

const cJSON *case_expected(const struct test_case *loaded, size_t frame)
{
    return cJSON_GetArrayItem(cJSON_GetObjectItem(loaded->expected, "frames"), (int)frame);
}

double *case_parameters(const struct test_case *loaded, size_t first, size_t count)
{
    size_t width = erg_model_parameters(loaded->model);
    if (!cJSON_GetArraySize(cJSON_GetObjectItem(case_expected(loaded, first), "parameters")))
        return NULL;
    double *values = allocate(count * width, sizeof(double));
    for (size_t frame = 0; frame < count; frame++) {
        const cJSON *value, *set = cJSON_GetObjectItem(case_expected(loaded, first + frame), "parameters");
        for (size_t k = 0; k < width; k++)
            values[frame * width + k] = erg_model_parameter_default(loaded->model, k);
        cJSON_ArrayForEach (value, set) {
            int index = erg_model_find_parameter(loaded->model, value->string);
            assert_ok(index);
            values[frame * width + (size_t)index] = value->valuedouble;
        }
    }
    return values;
}

double case_total(const struct test_case *loaded, size_t frame)
{
    return json_number(case_expected(loaded, frame), "total");
}

const cJSON *case_terms(const struct test_case *loaded, size_t frame)
{
    return cJSON_GetObjectItem(case_expected(loaded, frame), "terms");
}

double case_tolerance(const struct test_case *loaded, size_t frame, enum erg_precision precision)
{
    const cJSON *term, *terms = case_terms(loaded, frame);
    double size = 0;
    cJSON_ArrayForEach (term, terms)
        size += fabs(term->valuedouble);
    return energy_tolerance(precision, size, loaded->atoms);
}

double pair_energy(double distance)
{
    return 4 * (pow(0.3 / distance, 12) - pow(0.3 / distance, 6));
}

double energy_tolerance(enum erg_precision precision, double size, size_t atoms)
{
    return precision == ERG_MIXED ? 5e-6 * size + 1e-4 * sqrt((double)atoms) : 1e-8 * size + 1e-6;
}

double difference_tolerance(double difference)
{
    return 1e-3 + 1e-5 * fabs(difference);
}

double force_tolerance(enum erg_precision precision)
{
    return precision == ERG_MIXED ? 1e-4 : 1e-7;
}

void assert_forces(const double *got, const double *want, size_t atoms, enum erg_precision precision)
{
    double error = 0, size = 0;
    for (size_t i = 0; i < 3 * atoms; i++) {
        error += (got[i] - want[i]) * (got[i] - want[i]);
        size += want[i] * want[i];
    }
    if (!(sqrt(error) <= force_tolerance(precision) * sqrt(size)))
        fail_test("the forces are off by %.3g of their size, with %.3g allowed", sqrt(error / size),
                  force_tolerance(precision));
}
