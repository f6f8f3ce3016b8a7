#include "dataset/import/import.h"

#include "base/options.h"
#include "base/plain_locale.h"
#include "dataset/import/assemble/assemble.h"
#include "dataset/import/readers/reader.h"
#include "dataset/import/splits/splits.h"

static perch_status write_dataset(import_source *source, source_reader read, const void *context,
                                  const perch_observer *observer, perch_error *err)
{
    TRY(builder_begin(&source->output, source->options.output, observer, err));
    TRY(split_option_parse(source->options.split, &source->split, err));
    TRY(read(source, context, err));
    TRY((source->part_count > 1 ? assemble_in_parts : assemble)(source, err));
    return builder_commit(&source->output, err);
}

perch_status import_with(source_reader read, const void *context,
                         const perch_import_options *options, const perch_observer *observer,
                         char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(json, err);
    perch_observer watcher;
    TRY(OPTIONS_COPY(&watcher, observer, err));
    import_source source = {.options = *options};
    perch_status status = write_dataset(&source, read, context, &watcher, err);
    if (status == PERCH_OK) {
        source.output.dataset->path = options->output;
        status = perch_dataset_describe(source.output.dataset, json, err);
    }
    builder_end(&source.output);
    perch_dataset_close(source.whole);
    return status;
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
