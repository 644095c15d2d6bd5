/* erg_model_read: streams an OpenMM System XML file through expat. Every element has a known place or is refused, so
 * nothing that carries energy can be passed over. The walk goes on after a refusal, to name all of them at once. */
#include "client/formats/input.h"
#include "client/formats/openmm_forces.h"

#include "erg.h"

#include <expat.h>
#include <stdio.h>
#include <string.h>

#define READ_SIZE (1 << 16)
#define MAX_GAP (1 << 22)    /* bytes from one element to the next, since expat holds a whole tag in memory */
#define MAX_DEPTH 6          /* the document, System, Forces, Force, a list, a row */
#define MAX_REFUSED_DEPTH 64 /* expat holds every open element in memory */

/* What an open element is, and so what it may hold. */
enum place { DOCUMENT, SYSTEM, BOX, FORCES, FORCE, LIST, PARTICLE, LEAF };

struct walk {
    XML_Parser parser;
    struct erg_openmm_system system;
    const struct erg_openmm_list *list; /* the last one begun */
    enum place places[MAX_DEPTH];
    int depth, err;
    size_t gap, line;     /* `line` is where `err` arose */
    size_t refused_depth; /* open elements in a refused one, itself included */
    char refusals[800];
};

static int unknown_element(const struct erg_xml_element *element)
{
    return ERG_FAIL(ERG_E_UNSUPPORTED, "the element <%.60s> is not known here, and might affect the energy",
                    element->name);
}

/* Each enter_*() reads one element, and returns its enum place or an error. */

static int enter_list(struct walk *walk, const struct erg_openmm_list *list, const struct erg_xml_element *element)
{
    walk->list = list;
    return list ? LIST : unknown_element(element);
}

static int enter_section(struct walk *walk, const struct erg_xml_element *element)
{
    if (strcmp(element->name, "PeriodicBoxVectors") == 0)
        return BOX;
    if (strcmp(element->name, "Forces") == 0)
        return FORCES;
    return enter_list(walk, erg__openmm_system_list(element->name), element);
}

static int enter_vector(struct walk *walk, const struct erg_xml_element *element)
{
    size_t index = (size_t)element->name[0] - 'A';
    if (index >= 3 || element->name[1])
        return unknown_element(element);
    int err = erg__openmm_read_vector(&walk->system.model->box[3 * index], element);
    return err ? err : LEAF;
}

static int enter_force(struct walk *walk, const struct erg_xml_element *element)
{
    if (strcmp(element->name, "Force") != 0)
        return unknown_element(element);
    int err = erg__openmm_begin_force(&walk->system, element);
    return err ? err : FORCE;
}

static int enter_row(struct walk *walk, const struct erg_xml_element *element)
{
    if (strcmp(element->name, walk->list->row_name) != 0)
        return unknown_element(element);
    int err = erg__openmm_add_row(&walk->system, walk->list, element);
    if (err)
        return err;
    return walk->list == erg__openmm_system_list("Particles") ? PARTICLE : LEAF;
}

static int enter(struct walk *walk, const struct erg_xml_element *element)
{
    switch (walk->places[walk->depth]) {
    case DOCUMENT: {
        int err = erg__openmm_check_root(element);
        return err ? err : SYSTEM;
    }
    case SYSTEM:
        return enter_section(walk, element);
    case BOX:
        return enter_vector(walk, element);
    case FORCES:
        return enter_force(walk, element);
    case FORCE:
        return enter_list(walk, erg__openmm_force_list(&walk->system, element->name), element);
    case LIST:
        return enter_row(walk, element);
    case PARTICLE:
        return ERG_FAIL(ERG_E_UNSUPPORTED, "virtual sites (%.60s) are not supported; use a model without them",
                        element->name);
    default:
        return unknown_element(element);
    }
}

static void stop(struct walk *walk, int err)
{
    walk->err = err;
    walk->line = XML_GetCurrentLineNumber(walk->parser);
    XML_StopParser(walk->parser, XML_FALSE);
}

/* Notes this thread's message, unless it is a repeat, and passes over the element. */
static void refuse(struct walk *walk)
{
    size_t used = strlen(walk->refusals), room = sizeof walk->refusals - used;
    walk->refused_depth = 1;
    if (strstr(walk->refusals, erg__message()))
        return;
    int length = snprintf(walk->refusals + used, room, "%sline %lu: %s", used ? ". Also " : "",
                          XML_GetCurrentLineNumber(walk->parser), erg__message());
    if ((size_t)length >= room)
        walk->refusals[used] = '\0';
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct walk *walk = context;
    walk->gap = 0;
    if (walk->refused_depth) {
        if (++walk->refused_depth > MAX_REFUSED_DEPTH)
            stop(walk, ERG_E_UNSUPPORTED);
        return;
    }
    int place = enter(walk, &(struct erg_xml_element){ name, attributes });
    if (place == ERG_E_UNSUPPORTED)
        refuse(walk);
    else if (place < 0)
        stop(walk, place);
    else
        walk->places[++walk->depth] = place;
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct walk *walk = context;
    if (walk->err) /* expat still ends an empty element after it was stopped. */
        return;
    if (walk->refused_depth) {
        walk->refused_depth--;
        return;
    }
    struct erg_model *model = walk->system.model;
    if (walk->places[walk->depth--] == LIST && model->tables[ERG_MASSES].count)
        model->atoms = model->tables[ERG_MASSES].count;
}

/* A DTD could define entities that stand for other files, which expat would silently leave out. */
static void on_doctype(void *context, const char *name, const char *system_id, const char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    stop(context, ERG_FAIL(ERG_E_FILE, "an OpenMM System has no DOCTYPE; remove it"));
}

static int malformed(const struct walk *walk, bool at_end)
{
    enum XML_Error cause = XML_GetErrorCode(walk->parser);
    if (cause == XML_ERROR_NO_MEMORY)
        return ERG_NO_MEMORY();
    if (at_end && walk->depth > 0)
        return ERG_FAIL(ERG_E_FILE, "the XML is truncated; copy or write the file again");
    if (at_end && walk->gap == 0)
        return ERG_FAIL(ERG_E_FILE, "the file is empty");
    return ERG_FAIL(ERG_E_FILE, "malformed XML: %s; give an OpenMM System, as XmlSerializer.serialize() writes it",
                    XML_ErrorString(cause));
}

/* Returns how many bytes it parsed, 0 at the end, or an error. */
static int parse_some(struct walk *walk, struct erg_input *input)
{
    if (walk->gap > MAX_GAP)
        return ERG_FAIL(ERG_E_LIMIT, "a tag or comment is past the limit of %d bytes", MAX_GAP);
    void *buffer = XML_GetBuffer(walk->parser, READ_SIZE);
    int count = buffer ? erg__input_read(input, buffer, READ_SIZE) : ERG_NO_MEMORY();
    if (count < 0)
        return count;
    walk->gap += (size_t)count;
    if (XML_ParseBuffer(walk->parser, count, count == 0) == XML_STATUS_OK)
        return count;
    return walk->err ? walk->err : malformed(walk, count == 0);
}

static int parse(struct walk *walk, struct erg_input *input)
{
    XML_SetUserData(walk->parser, walk);
    XML_SetElementHandler(walk->parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(walk->parser, on_doctype);
    int result = 0;
    do
        result = parse_some(walk, input);
    while (result > 0);
    if (*walk->refusals) /* They come before any other error, which may only follow from them. */
        return ERG_FAIL(ERG_E_UNSUPPORTED, "%s: %s", input->path, walk->refusals);
    if (result)
        return erg__input_blame(input, walk->err ? walk->line : XML_GetCurrentLineNumber(walk->parser), result);
    int err = erg__openmm_finish(&walk->system);
    return err ? ERG_FAIL(err, "%s: %s", input->path, erg__message()) : 0;
}

int erg_model_read(erg_model **model, const char *path)
{
    if (!model || !path)
        return ERG_FAIL(ERG_E_ARGUMENT, "erg_model_read needs a model to fill and a path");
    struct erg_input input;
    int err = erg__input_open(&input, path);
    if (err)
        return err;
    struct walk walk = { .parser = XML_ParserCreate(NULL) };
    /* The file states no count, so the model has room for any until <Particles> ends. */
    err = walk.parser ? erg__model_create(&walk.system.model, ERG_MAX_ATOMS) : ERG_NO_MEMORY();
    if (!err)
        err = parse(&walk, &input);
    XML_ParserFree(walk.parser);
    erg__input_close(&input);
    if (err)
        erg__model_free(walk.system.model);
    else
        *model = walk.system.model;
    return err;
}
