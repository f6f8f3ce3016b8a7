/* Splits that are given in text, and those that are made. */
#include "tests/support/import.h"

#include "base/mix.h"

#include <math.h>
#include <stdio.h>

enum { TRAIN, VALID, TEST_SPLIT, NO_SPLIT };

/* Each row's split; no row may be in two. */
static const int *splits_of(array_role role, int64_t rows)
{
    static const char *const names[] = {"train", "valid", "test"};
    int *split = test_memory(rows, sizeof *split);
    for (int64_t i = 0; i < rows; i++)
        split[i] = NO_SPLIT;
    for (int which = TRAIN; which < NO_SPLIT; which++) {
        const perch_array *ids = &imported_array(role, names[which])->view;
        for (size_t i = 0; i < (size_t)ids->shape[0]; i++) {
            const size_t id = (size_t)dtype_real_at(ids->dtype, ids->data, i);
            assert_int_equal(split[id], NO_SPLIT);
            split[id] = which;
        }
    }
    return split;
}

static double split_size(const char *name)
{
    return number_in(imported_report(), text_of("splits.%s", name));
}

TEST(labelled_nodes_are_split_by_the_seed_and_it_is_said)
{
    int64_t labels[300];
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        labels[i] = (int64_t)(i % 3) - 1;
    write_npy("labelled/y.npy", vector_of(PERCH_I64, labels, COUNT_OF(labels)));
    write_npy("labelled/edge_index.npy", matrix_of(PERCH_I64, IDS(0, 1), 2, 1));
    const char *first = FINGERPRINT(.source = "labelled");
    assert_contains(recorded(), "no split", "labelled nodes", "160 train, 20 valid, 20 test");
    assert_int_equal(json_object_size(json_at(imported_report(), "splits")), 3);
    const int *split = splits_of(NODE_SPLIT, COUNT_OF(labels));
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        assert_int_equal(split[i] == NO_SPLIT, labels[i] < 0);

    assert_string_equal(FINGERPRINT(.source = "labelled", .split = "0.8, 0.1, 0.1"), first);
    assert_string_not_equal(FINGERPRINT(.source = "labelled", .seed = 1), first);
    assert_ok(IMPORT(.source = "labelled", .split = "50%/20%/30%"));
    assert_true(split_size("train") == 100 && split_size("valid") == 40 &&
                split_size("test") == 60);
    assert_ok(IMPORT(.source = "labelled", .split = "none"));
    assert_int_equal(json_object_size(json_at(imported_report(), "splits")), 0);
    assert_fails(IMPORT(.source = "labelled", .split = "60/20/10"), PERCH_EINVAL, "add up");
}

TEST(timed_edges_are_split_by_time_and_equal_times_stay_together)
{
    enum { EDGES = 20000 };
    const char *const formats[] = {"%d,%d,%.0f\n", "%d,%d,%.3f\n"};
    for (size_t form = 0; form < COUNT_OF(formats); form++) {
        double *times = test_memory(EDGES, sizeof *times);
        FILE *file = fopen("timed.csv", "w");
        for (int i = 0; i < EDGES; i++) {
            times[i] = ((double)(mix(1, i) % 1000) - 900) * (form ? 0.125 : 1e10);
            fprintf(file, formats[form], i % 7, i % 11, times[i]);
        }
        fclose(file);
        assert_ok(IMPORT(.edges = "timed.csv", .nodes = 11, .time = "3"));
        const int *split = splits_of(EDGE_SPLIT, EDGES);
        double earliest[NO_SPLIT + 1] = {1e300, 1e300, 1e300, 1e300};
        double latest[NO_SPLIT + 1] = {-1e300, -1e300, -1e300, -1e300};
        for (int i = 0; i < EDGES; i++) {
            earliest[split[i]] = MIN(earliest[split[i]], times[i]);
            latest[split[i]] = MAX(latest[split[i]], times[i]);
        }
        assert_true(latest[TRAIN] < earliest[VALID] && latest[VALID] < earliest[TEST_SPLIT]);
        assert_in_range(split_size("edge/train"), 16000, 16050);
        assert_in_range(split_size("edge/test"), 1950, 2000);
        assert_true(latest[NO_SPLIT] < earliest[NO_SPLIT]);
    }
    assert_ok(IMPORT(.edges = write_text("tied.csv", "0,1,5\n1,2,5\n"), .time = "3",
                     .labels = write_text("y.csv", "0\n1\n0\n")));
    assert_contains(recorded(), "too few times are distinct");
    assert_true(split_size("edge/train") == 2 && split_size("train") == 2);
}

TEST(a_pair_its_repeats_and_its_reverse_share_a_random_split)
{
    enum { PAIRS = 5000 };
    FILE *file = fopen("pairs.csv", "w");
    for (int copy = 0; copy < 3; copy++)
        for (int i = 0; i < PAIRS; i++) {
            const int ends[] = {i / 70, 100 + i % 70};
            fprintf(file, "%d,%d\n", ends[copy % 2], ends[1 - copy % 2]);
        }
    fclose(file);
    assert_ok(IMPORT(.edges = "pairs.csv"));
    const int *split = splits_of(EDGE_SPLIT, 3 * PAIRS);
    assert_memory_equal(split, split + PAIRS, 2 * PAIRS * sizeof *split);
    assert_near(split_size("edge/train") / (3 * PAIRS), 0.8, 0.02);
    assert_near(split_size("edge/test") / (3 * PAIRS), 0.1, 0.02);
    assert_near(split_size("edge/train") + split_size("edge/valid") + split_size("edge/test"),
                3 * PAIRS, 0);
}

TEST(a_split_may_be_a_column_a_file_or_a_folder)
{
    const char *edges = write_text("e.csv", "a,b,fold\n10,20,test\n20,30,Train\n30,40,\n");
    const char *nodes =
        write_text("n.csv", "id,a,part,label\n40,4,TEST,1\n10,1,train,0\n20,2,val,1\n30,3,,0\n");
#define GRAPH .edges = edges, .features = nodes, .labels = nodes
    const char *by_column = FINGERPRINT(GRAPH, .split = "part");
    assert_string_equal(values_as_text(NODE_TABLE, "x"), "1 2 3 4");
    assert_memory_equal(splits_of(NODE_SPLIT, 4), ((int[]){TRAIN, VALID, NO_SPLIT, TEST_SPLIT}),
                        16);
    assert_string_equal(FINGERPRINT(GRAPH, .split = "n.csv:3"), by_column);
    assert_string_equal(FINGERPRINT(GRAPH, .feature_columns = "a",
                                    .split = write_text("s.csv", "20,valid\n40,test\n10,train\n")),
                        by_column);
    write_text("folds/train.txt", "10\n");
    write_gzip("folds/val.csv.gz", "id\n20\n");
    write_npy("folds/test.npy", ID_VECTOR(40));
    assert_ok(IMPORT(GRAPH, .feature_columns = "a", .split = "folds"));
    assert_memory_equal(splits_of(NODE_SPLIT, 4), ((int[]){TRAIN, VALID, NO_SPLIT, TEST_SPLIT}),
                        16);

    assert_ok(IMPORT(.edges = edges, .split = "fold"));
    assert_memory_equal(splits_of(EDGE_SPLIT, 3), ((int[]){TEST_SPLIT, TRAIN, NO_SPLIT}), 12);
    assert_fails(IMPORT(.edges = edges, .split = "flod"), PERCH_EINVAL, "--split flod is no file");
    assert_fails(IMPORT(.edges = edges, .split = write_text("s.csv", "10,train\n20,tset\n")),
                 PERCH_EFORMAT, "s.csv:2", "'tset'");
}

TEST(a_row_of_several_labels_that_are_all_missing_is_in_no_split)
{
    write_npy("multi/y.npy",
              matrix_of(PERCH_F32, (float[]){1, 0, NAN, NAN, NAN, 1, -1, -1, -2, -3}, 5, 2));
    assert_ok(IMPORT(.source = "multi", .split = "100/0/0"));
    assert_string_equal(values_as_text(NODE_SPLIT, "train"), "0 2 4");
}

TEST(zeros_and_ones_for_every_row_are_a_mask_under_any_name)
{
    write_npy("masked/y.npy", ID_VECTOR(0, 1, 0, 1));
    write_npy("masked/train_idx.npy", ID_VECTOR(0, 0, 1, 1));
    write_npy("masked/test.npy", ID_VECTOR(1, 0));
    assert_ok(IMPORT(.source = "masked"));
    assert_string_equal(values_as_text(NODE_SPLIT, "train"), "2 3");
    assert_string_equal(values_as_text(NODE_SPLIT, "test"), "1 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labelled_nodes_are_split_by_the_seed_and_it_is_said),
        cmocka_unit_test(timed_edges_are_split_by_time_and_equal_times_stay_together),
        cmocka_unit_test(a_pair_its_repeats_and_its_reverse_share_a_random_split),
        cmocka_unit_test(a_split_may_be_a_column_a_file_or_a_folder),
        cmocka_unit_test(a_row_of_several_labels_that_are_all_missing_is_in_no_split),
        cmocka_unit_test(zeros_and_ones_for_every_row_are_a_mask_under_any_name),
    };
    return run_tests_in_scratch(tests);
}
