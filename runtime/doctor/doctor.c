#include "base/plain_locale.h"
#include "runtime/doctor/checkup.h"

#include <perch/tools.h>

perch_status perch_doctor(char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(json, err);
    checkup visit = {"", json_array(), json_array()};
    check_gpus(&visit);
    check_rdma(&visit);
    check_tcp(&visit);
    check_ucx(&visit);
    check_mpi_adapter(&visit);
    check_huge_pages(&visit);
    check_cpus(&visit);
    json_t *report = json_object();
    json_put(&report, "findings", visit.findings);
    json_put(&report, "ports", visit.ports);
    return json_finish(report, json, err);
}
