/* `perch partition`: choose a method, find each node's part, and write the parts. */
#include "base/checked.h"
#include "base/free_memory.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "base/options.h"
#include "base/plain_locale.h"
#include "dataset/format/check.h"
#include "dataset/partition/balance.h"
#include "dataset/partition/merged_graph.h"
#include "dataset/partition/write.h"

#include <perch/tools.h>

#include <stdio.h>

typedef enum method { METHOD_AUTO, METHOD_METIS, METHOD_STREAM } method;

static const char *const method_names[] = {"auto", "metis", "stream", NULL};

typedef struct partitioner {
    perch_partition_options options;
    perch_observer observer;
    method asked;
    method chosen;
    char why[sizeof(perch_error)];
    uint64_t budget;
    const char *budget_name;
    perch_dataset *whole;
    dataset_builder work;
    merged_graph merged;
    partition_request request;
    buffer owners; /* by merged id */
    const uint8_t **owners_by_type;
    json_t *report;
} partitioner;

static perch_status find_budget(partitioner *self, perch_error *err)
{
    amount size = {1, .is_share = true};
    if (self->options.budget)
        TRY_AT(parse_amount(self->options.budget, &size, err), err, "%s", "budget");
    self->budget_name = self->options.budget ? "the budget" : "free memory";
    uint64_t on_host = 0;
    uint64_t in_cgroup = 0;
    if (size.is_share) {
        TRY(host_free_bytes(&self->work.dataset->pool, "", &on_host, err));
        TRY(cgroup_free_bytes(&self->work.dataset->pool, "", &in_cgroup, err));
    }
    self->budget = amount_of(size, MIN(on_host, in_cgroup));
    return PERCH_OK;
}

/* What either method holds throughout. */
static uint64_t held_bytes(const partitioner *self)
{
    return (uint64_t)self->merged.graph.totals[LOAD_NODES] + merged_held_bytes(&self->merged);
}

static perch_status check_fits(const partitioner *self, perch_error *err)
{
    const int64_t nodes = self->merged.graph.totals[LOAD_NODES];
    if (nodes < self->options.parts)
        return fail(err, PERCH_EINVAL, "%s has %s nodes, which cannot fill %d parts",
                    self->whole->path, count_text(nodes).text, (int)self->options.parts);
    const uint64_t least = round_up(held_bytes(self) + MAX(merged_completing_bytes(&self->merged),
                                                           partition_fill_bytes(self->whole)),
                                    MIB);
    if (least > self->budget)
        return fail(err, PERCH_EBUDGET, "partitioning %s needs at least %llu MiB, but %s is %s",
                    self->whole->path, (unsigned long long)(least / MIB), self->budget_name,
                    bytes_text(self->budget).text);
    return PERCH_OK;
}

static perch_status check_metis(const partitioner *self, perch_error *err)
{
    if (!metis_can_index(&self->merged.graph))
        return fail(err, PERCH_EUNSUPPORTED,
                    "METIS's integers are too small for %s nodes and %s edges, counted both ways",
                    count_text(self->merged.graph.totals[LOAD_NODES]).text,
                    count_text(self->merged.graph.neighbours).text);
    const uint64_t needed = held_bytes(self) + metis_bytes(&self->merged.graph);
    if (needed > self->budget)
        return fail(err, PERCH_EBUDGET, "METIS would need about %s, but %s is %s",
                    bytes_text(needed).text, self->budget_name, bytes_text(self->budget).text);
    return PERCH_OK;
}

static void choose(partitioner *self, method chosen, const char *why)
{
    self->chosen = chosen;
    snprintf(self->why, sizeof self->why, "%s", why);
}

/* METIS cannot hold the graph: an error if it was asked for, and otherwise the reason to stream. */
static perch_status do_without_metis(partitioner *self, const perch_error *cause, perch_error *err)
{
    if (self->asked == METHOD_METIS)
        return fail(err, cause->status, "%s; the method 'stream' needs far less", cause->message);
    choose(self, METHOD_STREAM, cause->message);
    log_info(&self->observer, "%s, so the graph is streamed", cause->message);
    return PERCH_OK;
}

static perch_status choose_method(partitioner *self, perch_error *err)
{
    perch_error cause;
    if (self->asked != METHOD_STREAM && check_metis(self, &cause) != PERCH_OK)
        return do_without_metis(self, &cause, err);
    if (self->asked == METHOD_AUTO)
        choose(self, METHOD_METIS, "the graph fits in memory");
    else
        choose(self, self->asked, "it was asked for");
    return PERCH_OK;
}

static perch_status run_method(partitioner *self, uint64_t memory, perch_error *err)
{
    if (self->chosen == METHOD_METIS) {
        perch_error cause;
        const perch_status status =
            partition_by_metis(&self->request, memory, self->owners.data, &cause);
        if (status != PERCH_EBUDGET && status != PERCH_ENOMEM)
            return status == PERCH_OK ? PERCH_OK : error_forward(err, &cause);
        TRY(do_without_metis(self, &cause, err));
    }
    return partition_by_streaming(&self->request, self->owners.data, err);
}

static perch_status find_owners(partitioner *self, perch_error *err)
{
    TRY(merged_measure(&self->merged, &self->work, self->whole, err));
    TRY(check_fits(self, err));
    TRY(choose_method(self, err));
    /* The parts get checksums of their own, which would vouch for any damage that was copied. */
    TRY(check_whole_files(self->whole, &self->observer, err));

    const size_t types = self->whole->node_type_count;
    const uint64_t memory = self->budget - held_bytes(self);
    TRY(merged_complete(&self->merged, memory, err));
    TRY(settle_balances(&self->merged.graph, self->options.balance != NULL, self->request.balances,
                        err));
    TRY(buffer_reserve(&self->owners, (uint64_t)self->merged.graph.totals[LOAD_NODES],
                       "the nodes' owners", err));
    self->owners_by_type =
        arena_alloc(&self->work.dataset->pool, types, sizeof *self->owners_by_type);
    if (!self->owners_by_type)
        return fail_memory(err, "the nodes' owners");
    for (size_t i = 0; i < types; i++)
        self->owners_by_type[i] = (const uint8_t *)self->owners.data + self->merged.firsts[i];
    return run_method(self, memory, err);
}

static json_t *describe_choices(const partitioner *self)
{
    return json_pack("{so ss so so}", "path", json_text(self->options.output), "method",
                     method_names[self->chosen], "why", json_text(self->why), "imbalance",
                     describe_imbalance(json_object_get(self->report, "parts"), &self->request));
}

static perch_status partition_dataset(partitioner *self, char **json, perch_error *err)
{
    const perch_partition_options *options = &self->options;
    REQUIRE(options->dataset, err);
    if (options->parts < 0)
        return fail(err, PERCH_EINVAL, "the number of parts cannot be negative");
    self->request = (partition_request){.graph = &self->merged.graph,
                                        .parts = (size_t)options->parts,
                                        .seed = options->seed,
                                        .observer = &self->observer};
    TRY(read_balances(options->balance, self->request.balances, err));
    int asked = METHOD_AUTO;
    if (options->method)
        TRY(choose_name(options->method, method_names, "method", &asked, err));
    self->asked = (method)asked;
    TRY(perch_dataset_open(options->dataset, &self->whole, err));
    TRY(partition_check(self->whole, self->request.parts, err));
    TRY(builder_begin(&self->work, options->output, &self->observer, err));
    TRY(find_budget(self, err));

    const perch_status status = find_owners(self, err);
    merged_end(&self->merged);
    TRY(status);
    TRY(partition_fill(&self->work, self->whole, self->owners_by_type, self->request.parts,
                       self->budget - self->owners.capacity, &self->report, err));
    TRY(builder_commit(&self->work, err));
    json_merge(&self->report, describe_choices(self));
    return json_finish(json_incref(self->report), json, err);
}

perch_status perch_partition(const perch_partition_options *options, const perch_observer *observer,
                             char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(options, err);
    REQUIRE(json, err);
    partitioner self = {0};
    TRY(OPTIONS_COPY(&self.options, options, err));
    TRY(OPTIONS_COPY(&self.observer, observer, err));
    const perch_status status = partition_dataset(&self, json, err);
    json_decref(self.report);
    buffer_free(&self.owners);
    builder_end(&self.work);
    perch_dataset_close(self.whole);
    return status;
}
