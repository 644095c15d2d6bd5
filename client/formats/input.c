#include "client/formats/input.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define GZIP_BUFFER 4096 /* zlib reads twice this after each seek, and copies what it reads through it */
#define PASSED_AT_ONCE (1 << 15)
#define MAX_NUMBER_LENGTH 400 /* enough for any double in %f */

int erg__input_open(struct erg_input *input, const char *path)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return ERG_FAIL(ERG_E_FILE, "%s: cannot open it: %m", path);
    char *copy = strdup(path);
    if (!copy) {
        gzclose(file);
        return ERG_NO_MEMORY();
    }
    gzbuffer(file, GZIP_BUFFER);
    struct stat about;
    bool regular = stat(path, &about) == 0 && S_ISREG(about.st_mode);
    *input = (struct erg_input){ .file = file, .path = copy, .size = regular ? (uint64_t)about.st_size : 0 };
    return 0;
}

static int read_file(struct erg_input *input, void *buffer, unsigned size)
{
    int cause = Z_OK, count = gzread(input->file, buffer, size);
    if (count > 0)
        return count;
    gzerror(input->file, &cause);
    switch (cause) {
    case Z_OK:
        return 0;
    case Z_ERRNO:
        return ERG_FAIL(ERG_E_FILE, "cannot read it: %m");
    case Z_MEM_ERROR:
        return ERG_NO_MEMORY();
    default:
        return ERG_FAIL(ERG_E_FILE, "the gzip data is %s; copy or compress the file again",
                        cause == Z_BUF_ERROR ? "truncated" : "corrupt");
    }
}

int erg__input_read(struct erg_input *input, void *buffer, unsigned size)
{
    int count = 0;
    if (input->offset < input->head_bytes) {
        count = (int)ERG_MIN(size, input->head_bytes - input->offset);
        memcpy(buffer, input->head + input->offset, count);
    } else {
        count = read_file(input, buffer, size);
    }
    input->offset += ERG_MAX(count, 0);
    return count;
}

int erg__input_peek(struct erg_input *input)
{
    if (input->head_bytes)
        return 0;
    int count = read_file(input, input->head, ERG_HEAD_BYTES);
    input->head_bytes = ERG_MAX(count, 0);
    return ERG_MIN(count, 0);
}

bool erg__input_is_at_end(struct erg_input *input)
{
    if (input->offset < input->head_bytes)
        return false;
    unsigned char byte = 0;
    int count = read_file(input, &byte, 1);
    if (count > 0)
        gzungetc(byte, input->file);
    return count == 0;
}

bool erg__input_is_seekable(const struct erg_input *input)
{
    return input->size && gzdirect(input->file);
}

static int truncated(void)
{
    return ERG_FAIL(ERG_E_FILE, "the file is truncated; copy it again, or ask only for the frames before this one");
}

static int seek_forward(struct erg_input *input, uint64_t size)
{
    if (size > input->size)
        return truncated();
    input->offset += size;
    return gzseek(input->file, (z_off_t)input->offset, SEEK_SET) < 0 ? ERG_FAIL(ERG_E_FILE, "cannot seek: %m") : 0;
}

int erg__input_take(struct erg_input *input, void *buffer, uint64_t size)
{
    char unwanted[PASSED_AT_ONCE];
    if (!buffer && size > 4 * GZIP_BUFFER && erg__input_is_seekable(input)) {
        int err = seek_forward(input, size - 1); /* Reading the last byte shows that the file holds them all. */
        if (err)
            return err;
        size = 1;
    }
    for (uint64_t done = 0; done < size;) {
        unsigned wanted = (unsigned)ERG_MIN(size - done, buffer ? INT_MAX : sizeof unwanted);
        int count = erg__input_read(input, buffer ? (char *)buffer + done : unwanted, wanted);
        if (count <= 0)
            return count ? count : truncated();
        done += count;
    }
    return 0;
}

int erg__input_take_next(struct erg_input *input, void *buffer, unsigned size)
{
    int count = erg__input_read(input, buffer, size);
    if (count <= 0)
        return count;
    int err = erg__input_take(input, (char *)buffer + count, size - count);
    return err ? err : 1;
}

int erg__input_blame(const struct erg_input *input, size_t line, int err)
{
    return ERG_FAIL(err, "%s: line %zu: %s", input->path, line, erg__message());
}

void erg__input_close(struct erg_input *input)
{
    gzclose(input->file);
    free(input->path);
}

/* A long double keeps the division from costing a bit. */
static const char *parse_with_strtod(const char *text, double divisor, double *value)
{
    char copy[MAX_NUMBER_LENGTH + 1], *end = NULL;
    size_t length = strspn(text, "0123456789+-.eEdDnNaAiIfFtTyY"); /* No x: no hexadecimal. */
    if (length > MAX_NUMBER_LENGTH)
        return NULL;
    memcpy(copy, text, length);
    copy[length] = '\0';
    char *fortran_exponent = strpbrk(copy, "dD");
    if (fortran_exponent)
        *fortran_exponent = 'e';
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL); /* glibc gives a static object: this is cheap. */
    if (!c_locale)
        return NULL;
    *value = divisor == 1 ? strtod_l(copy, &end, c_locale) : (double)(strtold_l(copy, &end, c_locale) / divisor);
    freelocale(c_locale);
    return end == copy ? NULL : text + (end - copy);
}

static const char *append_digits(const char *text, uint64_t *number)
{
    for (; erg__is_digit(*text); text++)
        *number = *number * 10 + (uint64_t)(*text - '0');
    return text;
}

/* Up to 15 digits and their power of ten are both exact doubles, so one division rounds correctly. That covers the
 * coordinates of most trajectories, at several times the speed of strtod(). */
static inline const char *parse_divided(const char *text, double divisor, double *value)
{
    static const double powers[] = { 1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15 };
    static const double signs[] = { 1, -1 };
    bool negative = *text == '-';
    uint64_t mantissa = 0;
    const char *point = append_digits(text + negative, &mantissa);
    const char *fraction = point + (*point == '.'), *end = append_digits(fraction, &mantissa);
    size_t decimals = (size_t)(end - fraction), digits = (size_t)(point - text) - negative + decimals;
    if (digits == 0 || digits >= ERG_COUNT(powers) || (*end && !erg__is_space(*end)))
        return parse_with_strtod(text, divisor, value);
    *value = signs[negative] * (double)(int64_t)mantissa / powers[decimals] / divisor;
    return end;
}

const char *erg__parse_number(const char *text, double *value)
{
    return parse_divided(text, 1, value);
}

const char *erg__parse_angstroms(const char *text, double *nm)
{
    return parse_divided(text, ERG_ANGSTROMS_PER_NM, nm);
}
