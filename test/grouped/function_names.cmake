# Writes to OUTPUT a line TWIN(name) for each free function of the headers in FOLDER. Namespaces are
# not indented, so those are declared on the lines that start in the first column.

file(GLOB_RECURSE headers ${FOLDER}/*)
set(names)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX REPLACE "[][;]" "_" text "${text}")  # these would upset CMake's lists
  string(REGEX MATCHALL "\n[^ \n/#}][^\n]*" lines "${text}")
  string(REGEX MATCHALL "[\n &*][a-z][a-z0-9_]*\\(" found "${lines}")
  list(APPEND names ${found})
endforeach()

list(TRANSFORM names REPLACE "^.(.*)\\($" "\\1")
list(REMOVE_DUPLICATES names)
list(REMOVE_ITEM names alignas alignof decltype noexcept operator sizeof static_assert void)
list(TRANSFORM names REPLACE "(.+)" "TWIN(\\1)\n")
file(WRITE ${OUTPUT} ${names})
