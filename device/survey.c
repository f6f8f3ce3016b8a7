#include "device/survey.h"

#include "device/driver.h"

static perch_status find_peers(gpu_facts *facts, const int *devices, int count, perch_error *err)
{
    for (int other = 0; other < count; other++) {
        int can = 0;
        if (other != facts->ordinal)
            TRY(DRIVER(err, cuDeviceCanAccessPeer, &can, devices[facts->ordinal], devices[other]));
        facts->peers |= (uint64_t)(can != 0) << other;
    }
    return PERCH_OK;
}

perch_status gpu_survey_take(gpu_survey *out, perch_error *err)
{
    int count;
    int devices[MOST_SURVEYED];
    TRY(driver_start(&count, err));
    if (count > MOST_SURVEYED)
        return fail(err, PERCH_EUNSUPPORTED, "CUDA lists %d GPUs; perch's limit is %d", count,
                    MOST_SURVEYED);
    for (int i = 0; i < count; i++)
        TRY(DRIVER(err, cuDeviceGet, &devices[i], i));
    *out = (gpu_survey){.count = (size_t)count};
    for (int i = 0; i < count; i++) {
        gpu_facts *facts = &out->gpus[i];
        size_t bytes;
        TRY(DRIVER(err, cuDeviceGetPCIBusId, facts->pci, (int)sizeof facts->pci - 1, devices[i]));
        TRY(DRIVER(err, cuDeviceGetName, facts->model, (int)sizeof facts->model - 1, devices[i]));
        TRY(DRIVER(err, cuDeviceTotalMem, &bytes, devices[i]));
        facts->ordinal = i;
        facts->bytes = facts->free_bytes = bytes;
        TRY(find_peers(facts, devices, count, err));
    }
    return PERCH_OK;
}
