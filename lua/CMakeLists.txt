# The built-in policies are compiled into the library as text.
set(policies auto host file numa_interleave numa_replicate device_replicate p2p_clique_replicate
             partition_cache)

set(builtin "#include \"lua/policy.h\"\n\n")
set(entries "")
foreach(name ${policies})
  perch_embed(builtin "static const char ${name}_code" policies/${name}.lua)
  string(APPEND entries "    {\"${name}\", \"${name}.lua\", ${name}_code},\n")
endforeach()
perch_embed(builtin "const char policy_definitions" definitions.lua)
string(APPEND builtin "const policy_text builtin_policies[] = {\n${entries}    {0},\n};\n")
file(CONFIGURE OUTPUT builtin.c CONTENT "${builtin}" @ONLY)

perch_layer(lua GENERATED ${CMAKE_CURRENT_BINARY_DIR}/builtin.c
            USES perch_placement PkgConfig::PERCH_LUA)
