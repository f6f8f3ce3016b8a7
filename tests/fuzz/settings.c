/* Machine files, jobs, profiles and checkpoints. */
#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "trainer/run/train.h"

#include <xxhash.h>

static void plan(perch_job *job, const char *machine)
{
    const perch_plan_options options = {sizeof options, .machine = machine};
    char *json = NULL;
    settle(perch_plan(job, &options, NULL, &json, ERR), &json);
}

void fuzz_machine(input text)
{
    const perch_topo_options options = {sizeof options, write_bytes("input", text.data, text.size)};
    char *json = NULL;
    const bool is_read = settle(perch_topo(&options, NULL, &json, ERR), &json) == PERCH_OK;
    if (!is_read || text.size % 4 != 0) /* planning takes longer than reading */
        return;
    perch_job *job;
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_read(job, "1/graph.profile", ERR));
    assert_ok(perch_job_set(job, "policy", "p2p_clique_replicate", ERR));
    plan(job, options.machine);
    perch_job_free(job);
}

/* A profile is a job too. */
void fuzz_job(input text)
{
    perch_job *job;
    char *json = NULL;
    assert_ok(perch_job_create(&job, ERR));
    if (settle(perch_job_read(job, write_bytes("1/input", text.data, text.size), ERR), NULL) ==
        PERCH_OK) {
        settle(perch_job_describe(job, &json, ERR), &json);
        assert_ok(perch_job_set(job, "threads", "1", ERR));
        assert_ok(perch_job_set(job, "budget.host", "200MB", ERR));
        plan(job, "1/machine.yaml");
    }
    perch_job_free(job);
}

enum { MAGIC_AND_VERSION = 2, HEADER_BYTES = 2, ARRAY_BYTES, CHECKSUM, PREAMBLE_WORDS };

/* Gives the released checkpoint another header, and the checksum to get it read. */
static void write_checkpoint(input header)
{
    static uint64_t released[4096];
    if (!released[0]) {
        FILE *file = fopen("1/nodes.ckpt", "r");
        assert_in_range(fread(released, 1, sizeof released, file), 1, sizeof released - 1);
        fclose(file);
    }
    const char *arrays = (char *)(released + PREAMBLE_WORDS) + released[HEADER_BYTES];
    const uint64_t rest[] = {
        header.size, released[ARRAY_BYTES],
        XXH3_64bits_withSeed(arrays, released[ARRAY_BYTES], XXH3_64bits(header.data, header.size))};
    FILE *file = fopen("checkpoint", "w");
    fwrite(released, sizeof *released, MAGIC_AND_VERSION, file);
    fwrite(rest, sizeof rest, 1, file);
    fwrite(header.data, 1, header.size, file);
    fwrite(arrays, 1, released[ARRAY_BYTES], file);
    fclose(file);
}

/* An input that does not start as JSON does is the whole file. */
void fuzz_checkpoint(input header)
{
    if (header.size > 0 && header.data[0] == '{')
        write_checkpoint(header);
    else
        write_bytes("checkpoint", header.data, header.size);
    perch_job *job;
    json_t *report = NULL;
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_read(job, "1/nodes.yaml", ERR));
    assert_ok(perch_job_set(job, "train", "{checkpoint: checkpoint, epochs: 3}", ERR));
    assert_ok(perch_job_set(job, "policy", "host", ERR));
    assert_ok(perch_job_set(job, "policy_options", "null", ERR));
    assert_ok(perch_job_set(job, "threads", "1", ERR));
    settle(train(job, NULL, NULL, NULL, &report, ERR), NULL);
    json_decref(report);
    perch_job_free(job);
}
