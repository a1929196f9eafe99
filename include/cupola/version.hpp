#pragma once

// The build reads the version from these three lines.
#define CUPOLA_VERSION_MAJOR 0
#define CUPOLA_VERSION_MINOR 2
#define CUPOLA_VERSION_PATCH 0

/// 10203 for version 1.2.3.
#define CUPOLA_VERSION \
  (CUPOLA_VERSION_MAJOR * 10000 + CUPOLA_VERSION_MINOR * 100 + CUPOLA_VERSION_PATCH)

/// The inline namespace that holds the library, such as `v1_2_3`. It lets the files of one program
/// use different versions.
#define CUPOLA_ABI CUPOLA_ABI_OF(CUPOLA_VERSION_MAJOR, CUPOLA_VERSION_MINOR, CUPOLA_VERSION_PATCH)
#define CUPOLA_ABI_OF(x, y, z) CUPOLA_ABI_PASTED(x, y, z)
#define CUPOLA_ABI_PASTED(x, y, z) v##x##_##y##_##z
