/* Hiding damage from the checksums, to reach the checks that lie behind them. */
#ifndef PERCH_TESTS_SEAL_H
#define PERCH_TESTS_SEAL_H

/* Makes every checksum in a folder's manifest right, whatever else is wrong, and returns `folder`.
 * That of a file which is missing stays as it is. */
const char *seal_dataset(const char *folder);

#endif
