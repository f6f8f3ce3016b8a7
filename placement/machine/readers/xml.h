/* XML as a tree whose elements remember their lines. */
#ifndef PERCH_PLACEMENT_MACHINE_READERS_XML_H
#define PERCH_PLACEMENT_MACHINE_READERS_XML_H

#include "base/arena.h"
#include "base/names.h"

typedef struct xml_element {
    const char *name;
    const char **attributes; /* name, value, name, value, ..., NULL */
    const char *text;        /* of an element without children; else "" */
    const char *file;
    size_t line;
    struct xml_element *parent;
    struct xml_element *first_child;
    struct xml_element *next;
} xml_element;

/* `text` comes after `lines_before` lines of the file. */
perch_status xml_parse(arena *pool, const char *text, const char *file, size_t lines_before,
                       const xml_element **root, perch_error *err);

/* An attribute's value; "" if it is absent. */
const char *xml_value(const xml_element *element, const char *attribute);

/* An attribute's number, from 0 to `most`; 0 if it is absent or empty. */
perch_status xml_number(const xml_element *element, const char *attribute, double most, double *out,
                        perch_error *err);

/* The first child of that name, or NULL. */
const xml_element *xml_child(const xml_element *element, const char *name);

/* The element after `at` in the order written, or NULL at the end of `root`. */
const xml_element *xml_following(const xml_element *at, const xml_element *root);

static inline bool xml_is(const xml_element *element, const char *name)
{
    return same_text(element->name, name);
}

/* Fails with "FILE:LINE: ATTRIBUTE must be EXPECTED, not 'VALUE'". */
#define xml_refuse(element, attribute, expected, err)                                              \
    fail(err, PERCH_EFORMAT, "%s:%zu: %s must be %s, not '%.60s'", (element)->file,                \
         (element)->line, attribute, expected, xml_value(element, attribute))

/* TRY, with "FILE:LINE: " before the message. */
#define TRY_IN(element, call, err) TRY_AT(call, err, "%s:%zu", (element)->file, (element)->line)

#endif
