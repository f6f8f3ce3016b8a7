/* perch_doctor: every check in turn, and their report. */
#include "base/plain_locale.h"
#include "runtime/doctor/findings.h"

#include <perch/tools.h>

perch_status perch_doctor(char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(json, err);
    diagnosis doctor = {"", json_array(), json_array()};
    check_gpus(&doctor);
    check_rdma(&doctor);
    check_tcp(&doctor);
    check_ucx(&doctor);
    check_mpi_adapter(&doctor);
    check_huge_pages(&doctor);
    check_cpus(&doctor);
    json_t *report = json_object();
    json_put(&report, "findings", doctor.findings);
    json_put(&report, "ports", doctor.ports);
    return json_finish(report, json, err);
}
