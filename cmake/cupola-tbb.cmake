# Finds the TBB::tbb that cupola::tbb links. Only those who link that need it, so the search is
# quiet and leaves nothing in the cache.

function(cupola_find_tbb)
  if(TARGET TBB::tbb)
    return()
  endif()
  set(users_tbb_dir "$CACHE{TBB_DIR}")
  find_package(TBB CONFIG QUIET)
  if(users_tbb_dir STREQUAL "")
    unset(TBB_DIR CACHE)
  endif()
endfunction()

# Searches once the whole project has been read, so that a TBB of the project's own comes first
# wherever it is added. The search uses the paths that are set here.
function(cupola_find_tbb_last)
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
    CALL cupola_share_tbb [[${CMAKE_PREFIX_PATH};${TBB_ROOT}]] [[${TBB_DIR}]])")
endfunction()

function(cupola_share_tbb prefixes directory)
  list(PREPEND CMAKE_PREFIX_PATH ${directory} ${prefixes})
  cupola_find_tbb()
  if(TARGET TBB::tbb)
    # Folders that have already been read see an imported target only if it is global.
    get_target_property(imported TBB::tbb IMPORTED)
    get_target_property(global TBB::tbb IMPORTED_GLOBAL)
    get_target_property(aliased TBB::tbb ALIASED_TARGET)
    if(imported AND NOT global AND NOT aliased)
      set_target_properties(TBB::tbb PROPERTIES IMPORTED_GLOBAL TRUE)
    endif()
  endif()
endfunction()
