/* The readers of each form. Their errors start with the file and the line. */
#ifndef PERCH_PLACEMENT_MACHINE_READERS_READERS_H
#define PERCH_PLACEMENT_MACHINE_READERS_READERS_H

#include "base/document.h"
#include "placement/machine/readers/xml.h"
#include "placement/machine/spec.h"

perch_status read_hwloc(machine_spec *spec, const xml_element *root, perch_error *err);
perch_status read_nccl(machine_spec *spec, const xml_element *root, perch_error *err);

/* read_nvidia_smi takes a text for which is_nvidia_smi holds, and cuts it up. */
bool is_nvidia_smi(const char *text);
perch_status read_nvidia_smi(machine_spec *spec, char *text, const char *file, perch_error *err);

/* Lays a description over what the spec holds from the file that it `extends`. */
perch_status read_yaml(machine_spec *spec, const doc_node *root, perch_error *err);

/* Corrects this host's NVIDIA GPUs and adds their NVLinks, if the driver's library is there. */
perch_status read_nvml(machine_spec *spec, perch_error *err);

/* Keeps just the GPUs that CUDA offers, in its order, and the links that it lets them read over. */
perch_status read_cuda(machine_spec *spec, const gpu_survey *usable, perch_error *err);

/* Adds the GPU whose PCI address is in `attribute`, unless it would be the second there. */
perch_status add_xml_gpu(machine_spec *spec, const xml_element *element, const char *attribute,
                         slot at, spec_gpu **out, perch_error *err);

#endif
