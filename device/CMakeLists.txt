perch_layer(device USES perch_base ${CMAKE_DL_LIBS})
