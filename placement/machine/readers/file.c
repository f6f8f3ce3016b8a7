/* Tells a file's form from its content, and follows `extends` from one file to the next. */
#include "base/file.h"
#include "placement/machine/readers/readers.h"

#include <ctype.h>
#include <sys/stat.h>

enum { MAX_CHAIN = 8 };

/* A file being read, and the one that extends it. */
typedef struct chain {
    const char *path;
    struct stat identity;
    const struct chain *extended_by;
} chain;

static perch_status read_file(machine_spec *spec, const char *path, const chain *extended_by,
                              perch_error *err);

/* The first tag that starts a line, so that a prompt or a title may stand above it; or NULL. */
static const char *find_xml(const char *text, size_t *lines_before)
{
    for (*lines_before = 0; *text; ++*lines_before) {
        text += strspn(text, " \t\r");
        if (text[0] == '<' && (text[1] == '?' || text[1] == '!' || isalpha((unsigned char)text[1])))
            return text;
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return NULL;
}

static perch_status read_xml(machine_spec *spec, const char *text, const char *path,
                             size_t lines_before, perch_error *err)
{
    const xml_element *root;
    TRY(xml_parse(&spec->pool, text, path, lines_before, &root, err));
    if (xml_is(root, "topology")) {
        spec->format = "hwloc";
        return read_hwloc(spec, root, err);
    }
    if (xml_is(root, "system")) {
        spec->format = "nccl";
        return read_nccl(spec, root, err);
    }
    return fail(err, PERCH_EFORMAT, "%s:%zu: the XML is a <%.40s>, not a <topology> or a <system>",
                path, root->line, root->name);
}

static perch_status read_extended(machine_spec *spec, const doc_node *extends, const chain *file,
                                  perch_error *err)
{
    const char *name;
    TRY(doc_text(extends, &name, err));
    const char *folder = path_folder(&spec->pool, file->path);
    const char *path = folder ? path_join(&spec->pool, folder, name) : NULL;
    if (!path)
        return fail_memory(err, name);
    TRY_AT(read_file(spec, path, file, err), err, "%s: extends", extends->place);
    return PERCH_OK;
}

static perch_status read_description(machine_spec *spec, const char *text, const chain *file,
                                     perch_error *err)
{
    doc_node root;
    TRY(document_parse(&spec->pool, text, file->path, true, &root, err));
    if (root.kind != DOC_MAP)
        return fail(err, PERCH_EFORMAT, "%s:1: this does not describe a machine", file->path);
    const doc_node *extends = doc_find(&root, "extends");
    if (extends)
        TRY(read_extended(spec, extends, file, err));
    spec->format = "yaml";
    spec->name = basename(file->path);
    return read_yaml(spec, &root, err);
}

static perch_status check_chain(const chain *file, perch_error *err)
{
    size_t length = 1;
    for (const chain *later = file->extended_by; later; later = later->extended_by, length++)
        if (later->identity.st_dev == file->identity.st_dev &&
            later->identity.st_ino == file->identity.st_ino)
            return fail(err, PERCH_EFORMAT, "%s extends itself", file->path);
    if (length > MAX_CHAIN)
        return fail(err, PERCH_EFORMAT, "more than %d files extend one another", MAX_CHAIN);
    return PERCH_OK;
}

static perch_status read_file(machine_spec *spec, const char *path, const chain *extended_by,
                              perch_error *err)
{
    chain file = {.path = path, .extended_by = extended_by};
    if (stat(path, &file.identity) != 0)
        return fail_errno(err, "%s", path);
    TRY(check_chain(&file, err));
    char *text;
    TRY(file_read_text(&spec->pool, path, DOCUMENT_MAX_BYTES, &text, err));

    spec->name = basename(path);
    if (is_nvidia_smi(text)) {
        spec->format = "nvidia-smi";
        return read_nvidia_smi(spec, text, path, err);
    }
    size_t lines_before;
    const char *xml = find_xml(text, &lines_before);
    return xml ? read_xml(spec, xml, path, lines_before, err)
               : read_description(spec, text, &file, err);
}

static perch_status read_machine(machine_spec *spec, const char *path, machine **out,
                                 perch_error *err)
{
    TRY(read_file(spec, path, NULL, err));
    TRY_AT(machine_build(spec, out, err), err, "%s", path);
    return PERCH_OK;
}

perch_status machine_read(const char *path, machine **out, perch_error *err)
{
    machine_spec *spec;
    TRY(spec_create(&spec, err));
    perch_error cause;
    const perch_status status = read_machine(spec, path, out, &cause);
    spec_free(spec);
    if (status == PERCH_EFORMAT || status == PERCH_EINVAL)
        return fail(err, PERCH_EFORMAT,
                    "%s (a machine file is hwloc XML, NCCL topology XML, the output of "
                    "`nvidia-smi topo -m`, or a YAML description)",
                    cause.message);
    return status == PERCH_OK ? PERCH_OK : error_forward(err, &cause);
}
