#include "placement/machine/readers/xml.h"

#include "base/number.h"

#include <expat.h>
#include <stdio.h>

enum { MAX_DEPTH = 64, MAX_ELEMENTS = 200000, MAX_TEXT = 4096 };

typedef struct parse {
    XML_Parser parser;
    arena *pool;
    const char *file;
    size_t lines_before;
    perch_error *err;
    perch_status status;

    xml_element *open;
    xml_element *closed; /* the open element's last child so far; in the end, the root */
    size_t depth;
    size_t count;
    char text[MAX_TEXT + 1]; /* since the last tag */
    size_t text_length;
} parse;

static size_t current_line(const parse *p)
{
    return p->lines_before + XML_GetCurrentLineNumber(p->parser);
}

static void refuse(parse *p, perch_status status, const char *why)
{
    if (p->status == PERCH_OK)
        p->status = fail(p->err, status, "%s:%zu: %s", p->file, current_line(p), why);
    XML_StopParser(p->parser, XML_FALSE);
}

static const char **copy_attributes(arena *pool, const char **attributes)
{
    size_t count = 0;
    while (attributes[count])
        count++;
    const char **copy = arena_alloc(pool, count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++) {
        copy[i] = arena_text(pool, attributes[i]);
        if (!copy[i])
            return NULL;
    }
    return copy;
}

static xml_element *new_element(parse *p, const char *name, const char **attributes)
{
    xml_element *element = arena_alloc(p->pool, 1, sizeof *element);
    if (!element)
        return NULL;
    *element = (xml_element){
        .name = arena_text(p->pool, name),
        .attributes = copy_attributes(p->pool, attributes),
        .text = "",
        .file = p->file,
        .line = current_line(p),
        .parent = p->open,
    };
    return element->name && element->attributes ? element : NULL;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    parse *p = context;
    if (++p->depth > MAX_DEPTH || ++p->count > MAX_ELEMENTS) {
        refuse(p, PERCH_EFORMAT, "the XML has too many elements, or nests too deeply");
        return;
    }
    xml_element *element = new_element(p, name, attributes);
    if (!element) {
        refuse(p, PERCH_ENOMEM, "out of memory for XML");
        return;
    }
    if (p->closed)
        p->closed->next = element;
    else if (p->open)
        p->open->first_child = element;
    p->open = element;
    p->closed = NULL;
    p->text_length = 0;
}

static void on_text(void *context, const char *text, int length)
{
    parse *p = context;
    if (p->text_length + length <= MAX_TEXT)
        memcpy(p->text + p->text_length, text, length);
    p->text_length += length;
}

static void keep_text(parse *p)
{
    if (p->text_length > MAX_TEXT) {
        refuse(p, PERCH_EFORMAT, "an element holds too much text");
        return;
    }
    p->text[p->text_length] = '\0';
    p->open->text = arena_text(p->pool, p->text);
    if (!p->open->text)
        refuse(p, PERCH_ENOMEM, "out of memory for XML");
}

static void on_end(void *context, const char *name __attribute__((unused)))
{
    parse *p = context;
    if (p->status != PERCH_OK) /* expat ends an empty element even after it was told to stop */
        return;
    if (!p->open->first_child && p->text_length)
        keep_text(p);
    p->closed = p->open;
    p->open = p->open->parent;
    p->depth--;
}

/* An internal subset could declare entities, which expand without bound. */
static void on_doctype(void *context, const char *name __attribute__((unused)),
                       const char *system_id __attribute__((unused)),
                       const char *public_id __attribute__((unused)), int has_internal_subset)
{
    if (has_internal_subset)
        refuse(context, PERCH_EFORMAT, "a DOCTYPE with declarations is not accepted");
}

perch_status xml_parse(arena *pool, const char *text, const char *file, size_t lines_before,
                       const xml_element **root, perch_error *err)
{
    /* The text has been converted, so an encoding that it declares no longer holds. */
    parse p = {.parser = XML_ParserCreate("UTF-8"),
               .pool = pool,
               .file = file,
               .lines_before = lines_before,
               .err = err};
    if (!p.parser)
        return fail_memory(err, file);
    XML_SetUserData(p.parser, &p);
    XML_SetElementHandler(p.parser, on_start, on_end);
    XML_SetCharacterDataHandler(p.parser, on_text);
    XML_SetStartDoctypeDeclHandler(p.parser, on_doctype);
    if (XML_Parse(p.parser, text, (int)strlen(text), XML_TRUE) != XML_STATUS_OK) {
        const enum XML_Error code = XML_GetErrorCode(p.parser);
        char why[128];
        snprintf(why, sizeof why, "bad XML: %s", XML_ErrorString(code));
        refuse(&p, code == XML_ERROR_NO_MEMORY ? PERCH_ENOMEM : PERCH_EFORMAT, why);
    }
    XML_ParserFree(p.parser);
    *root = p.closed;
    return p.status;
}

const char *xml_value(const xml_element *element, const char *attribute)
{
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (same_text(pair[0], attribute))
            return pair[1];
    return "";
}

perch_status xml_number(const xml_element *element, const char *attribute, double most, double *out,
                        perch_error *err)
{
    const char *text = xml_value(element, attribute);
    *out = 0;
    if (!*text || (parse_real(text, out) && *out >= 0 && *out <= most))
        return PERCH_OK;
    char expected[64];
    snprintf(expected, sizeof expected, "a number from 0 to %g", most);
    return xml_refuse(element, attribute, expected, err);
}

const xml_element *xml_child(const xml_element *element, const char *name)
{
    const xml_element *child = element->first_child;
    while (child && !xml_is(child, name))
        child = child->next;
    return child;
}

const xml_element *xml_following(const xml_element *at, const xml_element *root)
{
    if (at->first_child)
        return at->first_child;
    while (at != root && !at->next)
        at = at->parent;
    return at == root ? NULL : at->next;
}
