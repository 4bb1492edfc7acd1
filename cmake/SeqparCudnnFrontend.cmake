# Finds the headers of cuDNN's front end, and sets SEQPAR_HAS_CUDNN_FRONTEND. No
# toolkit has them. Their wheel depends on large packages that we do not use, so
# it is no build requirement of ours, and the back end works without it.

# Rejects a folder with an older version than the one in cudnn-frontend.txt.
function(seqpar_check_cudnn_frontend result folder)
  file(STRINGS ${folder}/cudnn_frontend_version.h lines
    REGEX "define CUDNN_FRONTEND_(MAJOR|MINOR|PATCH)_VERSION")
  string(REGEX MATCHALL "[0-9]+" found "${lines}")
  list(JOIN found . found)
  string(REGEX REPLACE ".*==" "" wanted ${SEQPAR_CUDNN_FRONTEND_PACKAGE})
  if(found VERSION_LESS wanted)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Where scripts/common.sh puts them, and where pip does.
set(folders ${PROJECT_SOURCE_DIR}/build/cudnn-frontend ${SEQPAR_CUDA_ROOT}
  ${SEQPAR_SITE_PACKAGES})
if(NOT EXISTS ${SEQPAR_CUDNN_FRONTEND_DIR}/cudnn_frontend_version.h)
  unset(SEQPAR_CUDNN_FRONTEND_DIR CACHE)
endif()
find_path(SEQPAR_CUDNN_FRONTEND_DIR cudnn_frontend_version.h
  HINTS ${folders} PATH_SUFFIXES include VALIDATOR seqpar_check_cudnn_frontend
  DOC "The folder of cudnn_frontend.h")
find_path(SEQPAR_nvrtc.h_DIR nvrtc.h HINTS ${SEQPAR_CUDA_ROOT}/include)

set(SEQPAR_HAS_CUDNN_FRONTEND OFF)
set(loss "Building without cuDNN, so our own kernels will do all attention.")
if(NOT SEQPAR_CUDNN_FRONTEND_DIR)
  message(NOTICE "${loss} For the headers of its front end, run: "
    "pip install --no-deps ${SEQPAR_CUDNN_FRONTEND_PACKAGE}")
elseif(NOT SEQPAR_nvrtc.h_DIR)
  message(NOTICE "${loss} Its front end needs the toolkit's nvrtc.h.")
else()
  set(SEQPAR_HAS_CUDNN_FRONTEND ON)
  target_include_directories(SeqparCudaHeaders SYSTEM
    INTERFACE ${SEQPAR_nvrtc.h_DIR})
endif()
