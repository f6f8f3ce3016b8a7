/* Whether the CUDA driver works, and runs perch's kernels. */
#include "runtime/doctor/findings.h"

#include "base/file.h"
#include "base/names.h"
#include "base/number.h"
#include "device/gpu.h"
#include "kernels/cuda/launch.h"
#include "placement/machine/notation.h"
#include "runtime/session/devices.h"

#include <stdlib.h>

#define CHECK "cuda"
#define PCI_DEVICES "/sys/bus/pci/devices"

static bool bus_has_gpu(const diagnosis *doctor)
{
    arena pool = {0};
    const char *folder = arena_printf(&pool, "%s" PCI_DEVICES, doctor->root);
    char **names;
    size_t count;
    if (!folder || folder_list(&pool, folder, &names, &count, NULL) != PERCH_OK)
        count = 0;
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        const kernel_line vendor = read_kernel_line(doctor, "", PCI_DEVICES "/%s/vendor", names[i]);
        const kernel_line kind = read_kernel_line(doctor, "", PCI_DEVICES "/%s/class", names[i]);
        found =
            strtol(vendor.text, NULL, 16) == PCI_VENDOR_NVIDIA && starts_with(kind.text, "0x03");
    }
    arena_free(&pool);
    return found;
}

static void explain_no_driver(diagnosis *doctor, const perch_error *why)
{
    if (why->status != PERCH_EUNSUPPORTED)
        add_finding(doctor, CHECK, FINDING_WARNING,
                    "see what `nvidia-smi` says; after an upgrade of the driver, reboot", "%s",
                    why->message);
    else if (bus_has_gpu(doctor))
        add_finding(doctor, CHECK, FINDING_WARNING,
                    "install NVIDIA's driver for CUDA 12 or later; give a container `--gpus all`",
                    "this host has an NVIDIA GPU, but %s", why->message);
    else
        add_finding(doctor, CHECK, FINDING_NOTE, NULL,
                    "there is no NVIDIA GPU on the PCI bus and no usable driver, so perch works on "
                    "the CPU");
}

static void explain_no_gpu(diagnosis *doctor)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        add_finding(doctor, CHECK, FINDING_NOTE,
                    "to use one, unset CUDA_VISIBLE_DEVICES, or ask Slurm for `--gpus-per-node`",
                    "the driver offers no GPU, and CUDA_VISIBLE_DEVICES is '%s'", visible);
    else
        add_finding(doctor, CHECK, FINDING_NOTE,
                    "to use one, ask Slurm for `--gpus-per-node`, or give a container `--gpus all`",
                    "the driver offers no GPU");
}

static void try_gpu(diagnosis *doctor, gpu_facts *facts)
{
    gpu device = {0};
    perch_error why;
    if (gpu_open(&device, facts, &graph_kernels, &why) == PERCH_OK)
        add_finding(doctor, CHECK, FINDING_OK, NULL,
                    "cuda:%d (%s) loads perch's kernels, and has %s of %s free", facts->ordinal,
                    facts->model, bytes_text(facts->free_bytes).text,
                    bytes_text(facts->bytes).text);
    else
        add_finding(doctor, CHECK, FINDING_WARNING,
                    "end what `nvidia-smi` shows to be holding it; if the kernels do not load, "
                    "upgrade the driver, or build perch with CUDA 12",
                    "cuda:%d (%s): %s", facts->ordinal, facts->model, why.message);
    gpu_close(&device);
}

void check_gpus(diagnosis *doctor)
{
    gpu_survey survey;
    perch_error why;
    if (survey_gpus(&survey, &why) != PERCH_OK)
        explain_no_driver(doctor, &why);
    else if (survey.count == 0)
        explain_no_gpu(doctor);
    else if (gpu_check_build(NULL) != PERCH_OK)
        add_finding(doctor, CHECK, FINDING_WARNING,
                    "put the nvcc of CUDA 12 or 13 on the PATH, and build perch afresh",
                    "the driver offers a GPU, but this build of perch has no CUDA back end");
    else
        for (size_t i = 0; i < survey.count; i++)
            try_gpu(doctor, &survey.gpus[i]);
}
