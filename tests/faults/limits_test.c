/* Input past a limit is refused for that reason by a process with little memory, time and disk, and
 * input of the size that people do bring is not. */
#include "tests/support/command.h"
#include "tests/support/policies.h"
#include "tests/support/seal.h"

#include <zip.h>

#define CAPPED "ulimit -d 700000; ulimit -t 20; ulimit -f 2000000; OPENBLAS_NUM_THREADS=1 perch "
#define GRAPH "'" PERCH_SOURCE_DIR "/tests/released/1/graph'"

/* `make` is a shell command. */
#define assert_past_limit(make, command, ...)                                                      \
    do {                                                                                           \
        assert_int_equal(run_shell(make).status, 0);                                               \
        const outcome result = run_shell(text_of(CAPPED "%s", command));                           \
        assert_contains(result.errors, __VA_ARGS__);                                               \
        assert_int_equal(result.status, 1);                                                        \
    } while (0)

TEST(yaml)
{
    const char *plan = "plan job.yaml";
    assert_past_limit("true", "plan /dev/zero", "limit of 16.0 MiB");
    assert_past_limit("yes '[' | head -n 1000000 >job.yaml", plan, "nested more than 32");
    assert_past_limit("yes -- '- 1' | head -n 2000000 >job.yaml", plan, "1,000,000 values");
    assert_past_limit("seq 500000 | sed 's/$/: 1/' >job.yaml", plan, "4096 keys");
    assert_past_limit("seq 500000 | sed 's/.*/- \\&a& 1/' >job.yaml", plan, "256 anchors");
    assert_past_limit(
        "{ echo '- &a0 [1]'; seq 99 | awk '{print \"- &a\" $1 \" [*a\" $1 - 1 \"]\"}'; "
        "} >job.yaml",
        plan, "nested more than 32");
    assert_past_limit(
        "{ printf -- '- &a %01000000d\\n' 1; yes -- '- *a' | head -n 9999; } >job.yaml", plan,
        "16.0 MiB of text, counting aliases");
}

TEST(machine_files)
{
    const char *topo = "topo --machine machine";
    assert_past_limit("yes '<system>' | head -n 1000000 >machine", topo, "nests too deeply");
    assert_past_limit("echo '<!DOCTYPE system [<!ENTITY a \"aa\">]><system>&a;</system>' >machine",
                      topo, "DOCTYPE with declarations");
    assert_past_limit("echo 'extends: machine' >machine", topo, "extends itself");
}

/* Gzip members may follow one another, so a long file is quick to make. */
#define REPEATED(file, start, filler, times)                                                       \
    "printf '" start "' | gzip >" file " && " filler " | head -c 8M | gzip -9 >member && "         \
    "for i in $(seq " #times "); do cat member; done >>" file

TEST(text)
{
    assert_past_limit(REPEATED("rows.csv.gz", "0,1\\n", "yes 1,0", 500),
                      "import rows.csv.gz -o out", "rows.csv.gz", "800 times");
    assert_past_limit(REPEATED("row.csv.gz", "0,1\\n", "tr \\\\0 1 </dev/zero", 500),
                      "import row.csv.gz -o out", "64.0 MiB");
    assert_past_limit(REPEATED("x.json.gz", "[[", "yes 0,", 500),
                      "import --features x.json.gz -o out", "128 MiB of JSON");
    assert_past_limit("yes '[' | head -n 1000000 >x.json", "import --features x.json -o out",
                      "depth");
}

TEST(counts_that_would_fill_the_disk)
{
    assert_past_limit("printf '%%%%MatrixMarket matrix coordinate pattern general\\n"
                      "1000000000000 1000000000000 1\\n1 2\\n' >huge.mtx",
                      "import huge.mtx -o out", "7.28 TiB", "free");
    assert_past_limit("echo 0,1 >edge.csv", "import edge.csv --nodes 1000000000000 -o out",
                      "7.28 TiB", "free");
}

TEST(an_archive_is_refused_for_what_it_states)
{
    enum { STATED_SIZE_AT = 24 }; /* in an entry of the central directory */
    zip_t *archive = zip_open("small.npz", ZIP_CREATE, NULL);
    zip_file_add(archive, "x.npy", zip_source_buffer(archive, test_memory(999, 1), 999, 0), 0);
    assert_int_equal(zip_close(archive), 0);
    char bytes[512];
    FILE *file = fopen("small.npz", "r");
    const size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    char *entry = memmem(bytes, length, "PK\1\2", 4);
    memcpy(entry + STATED_SIZE_AT, &(uint32_t){4000000000}, sizeof(uint32_t));
    write_bytes("large.npz", bytes, length);
    assert_past_limit("true", "import large.npz -o out", "3.73 GiB", "800 times");
    memcpy(entry + STATED_SIZE_AT, &(uint32_t){200}, sizeof(uint32_t));
    write_bytes("false.npz", bytes, length);
    assert_past_limit("true", "import false.npz -o out", "damaged");
}

TEST(lua)
{
    const char *plan = "plan " GRAPH " --set policy=policy.lua";
    policy_of("local t = {} for i = 1, 1e12 do t[i] = i end");
    assert_past_limit("true", plan, "policy.lua:2", "memory limit of 64.0 MiB");
    policy_of("local function f() return 1 + f() end f()");
    assert_past_limit("true", plan, "policy.lua:2");
    assert_past_limit("yes -- -- | head -c 2M >policy.lua", plan, "limit of 1.00 MiB");
}

TEST(a_manifest_names_no_file_outside_its_folder)
{
    const char *const ways[] = {"../other/node", "node/../../other/node", "./../other/node",
                                "$PWD/other/node"};
    assert_int_equal(run_shell("cp -R " GRAPH " other && cp -R other graph").status, 0);
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        assert_past_limit(
            text_of("sed \"s|node/tables|%s/tables|\" other/perch.yaml >graph/perch.yaml", ways[i]),
            "info graph", "within the dataset's folder");
}

TEST(many_tables_in_the_most_parts_are_within_the_limits)
{
    enum { TABLES = 1500 };
    const char *table = "{file: t.npy, dtype: u8, shape: [256, 2], rows: [1";
    for (int part = 1; part < 256; part++)
        table = text_of("%s, 1", table);
    table = text_of("%s], xxh3: ['0123456789abcdef'", table);
    for (int part = 1; part < 256; part++)
        table = text_of("%s, '0123456789abcdef'", table);
    write_npy("wide/owners.npy", vector_of(PERCH_U8, test_memory(256, 1), 256));
    FILE *manifest = fopen("wide/perch.yaml", "w");
    fprintf(manifest,
            "format: perch-dataset\nversion: 1\nparts: 256\nedges: []\nnodes:\n"
            "- type: node\n  count: 256\n  halo: {<<: %s]}, dtype: u32, shape: [256]}\n"
            "  owners: {file: owners.npy, dtype: u8, shape: [256], xxh3: '0123456789abcdef'}\n"
            "  tables:\n",
            table);
    for (int i = 0; i < TABLES; i++)
        fprintf(manifest, "    t%d: %s]}\n", i, table);
    fputs("xxh3: 0\n", manifest);
    fclose(manifest);
    seal_dataset("wide");
    assert_int_equal(json_object_size(json_at(perch_json("info wide"), "tables")), TABLES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(yaml),
        cmocka_unit_test(machine_files),
        cmocka_unit_test(text),
        cmocka_unit_test(counts_that_would_fill_the_disk),
        cmocka_unit_test(an_archive_is_refused_for_what_it_states),
        cmocka_unit_test(lua),
        cmocka_unit_test(a_manifest_names_no_file_outside_its_folder),
        cmocka_unit_test(many_tables_in_the_most_parts_are_within_the_limits),
    };
    return run_tests_in_scratch(tests);
}
