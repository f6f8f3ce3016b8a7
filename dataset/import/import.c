#include "dataset/import/import.h"

#include "base/options.h"
#include "base/plain_locale.h"
#include "dataset/import/assemble/assemble.h"
#include "dataset/import/readers/reader.h"
#include "dataset/import/splits/splits.h"

static void source_end(import_source *source)
{
    builder_end(&source->output);
    perch_dataset_close(source->whole);
}

perch_status import_with(source_reader read, const void *context,
                         const perch_import_options *options, const perch_observer *observer,
                         char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(json, err);
    perch_observer watcher;
    TRY(OPTIONS_COPY(&watcher, observer, err));
    import_source source CLEANUP(source_end) = {.options = *options};
    TRY(builder_begin(&source.output, options->output, &watcher, err));
    TRY(split_option_parse(options->split, &source.split, err));
    TRY(read(&source, context, err));
    TRY((source.part_count > 1 ? assemble_in_parts : assemble)(&source, err));
    TRY(builder_commit(&source.output, err));
    source.output.dataset->path = options->output;
    return perch_dataset_describe(source.output.dataset, json, err);
}

perch_status perch_import(const perch_import_options *options, const perch_observer *observer,
                          char **json, perch_error *err)
{
    perch_import_options own;
    TRY(OPTIONS_COPY(&own, options, err));
    if (own.source && own.edges)
        return fail(err, PERCH_EINVAL, "give a source or --edges, not both");
    if (!own.source && !own.edges && !own.features)
        return fail(err, PERCH_EINVAL, "there is nothing to import: give a source or --edges");
    if (own.directed && (own.undirected || own.reverse_all))
        return fail(err, PERCH_EINVAL, "--directed contradicts --undirected and --reverse-all");
    if (own.nodes < 0)
        return fail(err, PERCH_EINVAL, "the number of nodes cannot be negative");
    return import_with(read_any_format, own.source, &own, observer, json, err);
}
