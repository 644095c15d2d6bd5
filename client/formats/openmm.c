/* Streams an OpenMM System XML file through expat. Every element has a known place or is refused, so nothing that
 * carries energy can be passed over. The walk goes on after a refusal, to name all of them at once. */
#include "client/formats/openmm.h"

#include "client/formats/native.h"
#include "client/formats/system.h"

#include <expat.h>
#include <stdio.h>
#include <string.h>

#define READ_SIZE (1 << 16)
#define MAX_GAP (1 << 22)    /* bytes from one element to the next, since expat holds a whole tag in memory */
#define MAX_DEPTH 7          /* System, Forces, Force, Functions, Function, Values, Value */
#define SECTION_DEPTH 2      /* System, Forces */
#define MAX_REFUSED_DEPTH 64 /* expat holds every open element in memory */

struct walk {
    XML_Parser parser;
    struct erg_openmm_system system;
    const struct erg_openmm_node *open[MAX_DEPTH];
    int depth, err;
    size_t gap, line;     /* `line` is where `err` arose */
    size_t refused_depth; /* open elements in a refused one, itself included */
    char refusals[800];
};

static const struct erg_openmm_node *find_child(const struct erg_openmm_node *parent, const char *name)
{
    for (const struct erg_openmm_node *child = parent->children; child && child->name; child++)
        if (strcmp(child->name, name) == 0)
            return child;
    return NULL;
}

static int find_force(struct erg_openmm_system *system, const struct erg_openmm_node *parent,
                      struct erg_openmm_step *step)
{
    const char *type = NULL;
    int err = erg__xml_text(&type, step->element, "type");
    if (err)
        return err;
    step->node = find_child(parent, type);
    if (!step->node)
        return ERG_FAIL(ERG_E_UNSUPPORTED,
                        "%.60s is not supported; remove it from the System to get the energy of the other forces",
                        type);
    system->force = step->node->name;
    return erg__openmm_check_version(&system->version, step->element, type, step->node->newest_version);
}

static int find_node(struct walk *walk, struct erg_openmm_step *step)
{
    const char *name = step->element->name;
    const struct erg_openmm_node *parent = walk->depth ? walk->open[walk->depth - 1] : NULL;
    if (!parent)
        step->node = &erg__openmm_root;
    else if (!parent->holds_forces)
        step->node = find_child(parent, name);
    else if (strcmp(name, "Force") == 0) {
        walk->system.force_line = XML_GetCurrentLineNumber(walk->parser);
        return find_force(&walk->system, parent, step);
    }
    if (step->node)
        return 0;
    return ERG_FAIL(ERG_E_UNSUPPORTED, "the element <%.60s> is not known here, and might affect the energy", name);
}

static size_t take_blamed_line(struct walk *walk)
{
    size_t line = walk->system.blamed_line;
    walk->system.blamed_line = 0;
    return line ? line : XML_GetCurrentLineNumber(walk->parser);
}

static void stop(struct walk *walk, int err)
{
    walk->err = err;
    walk->line = take_blamed_line(walk);
    XML_StopParser(walk->parser, XML_FALSE);
}

/* Notes this thread's message, unless it is a repeat, and passes over the rest of the force or particle at fault. */
static void refuse(struct walk *walk)
{
    size_t used = strlen(walk->refusals), room = sizeof walk->refusals - used, line = take_blamed_line(walk);
    for (; walk->depth > SECTION_DEPTH; walk->depth--)
        walk->refused_depth++;
    if (strstr(walk->refusals, erg__message()))
        return;
    int length = snprintf(walk->refusals + used, room, "%sline %zu: %s", used ? ". Also " : "", line, erg__message());
    if ((size_t)length >= room)
        walk->refusals[used] = '\0';
}

static void handle_error(struct walk *walk, int err)
{
    if (err == ERG_E_UNSUPPORTED)
        refuse(walk);
    else if (err)
        stop(walk, err);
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
    struct erg_openmm_step step = { .element = &(struct erg_xml_element){ name, attributes } };
    int err = find_node(walk, &step);
    if (!err && step.node->begin)
        err = step.node->begin(&walk->system, &step);
    if (err)
        walk->refused_depth = 1;
    else
        walk->open[walk->depth++] = step.node;
    handle_error(walk, err);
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
    const struct erg_openmm_node *node = walk->open[--walk->depth];
    if (node->end)
        handle_error(walk, node->end(&walk->system));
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
    int result = 1;
    while (result > 0)
        result = parse_some(walk, input);
    if (*walk->refusals) /* They come before any other error, which may only follow from them. */
        return ERG_FAIL(ERG_E_UNSUPPORTED, "%s", walk->refusals);
    size_t line = walk->err ? walk->line : XML_GetCurrentLineNumber(walk->parser);
    return result ? ERG_FAIL(result, "line %zu: %s", line, erg__message()) : 0;
}

int erg__openmm_read(struct erg_model **model, struct erg_input *input)
{
    int err = erg__model_create(model, ERG_MAX_ATOMS);
    if (err)
        return err;
    struct walk walk = { .parser = XML_ParserCreate(NULL), .system.model = *model };
    err = walk.parser ? parse(&walk, input) : ERG_NO_MEMORY();
    XML_ParserFree(walk.parser);
    erg__openmm_drop_custom(&walk.system);
    return err ? err : erg__use_native_forms(*model);
}
