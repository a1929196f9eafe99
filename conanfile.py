"""The Conan 2 recipe. It installs with CMake, so the package has the files of any other install."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, cmake_layout


class Cupola(ConanFile):
    name = "cupola"
    description = "Atomics, grouped reductions and runtime owners for CUDA C++"
    license = "Apache-2.0"
    topics = ("cuda", "gpu", "atomics", "reduction", "header-only")
    package_type = "header-library"
    settings = ("os", "arch", "compiler", "build_type")
    implements = ("auto_header_only",)
    generators = "CMakeToolchain"
    exports_sources = ("CMakeLists.txt", "LICENSE", "cmake/*.cmake", "include/*")

    def set_version(self) -> None:
        header = Path(self.recipe_folder, "include/cupola/version.hpp").read_text()
        self.version = ".".join(re.findall(r"#define CUPOLA_VERSION_[A-Z]+ (\d+)", header))

    def validate(self) -> None:
        check_min_cppstd(self, 17)

    def layout(self) -> None:
        cmake_layout(self)

    def build(self) -> None:
        CMake(self).configure()

    def package(self) -> None:
        CMake(self).install()

    def package_info(self) -> None:
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        # cupola's own config file has cupola::tbb, which links whichever oneTBB the user has.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/cupola"]
