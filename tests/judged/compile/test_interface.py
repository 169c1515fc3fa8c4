"""What a C program gets from a compiled model."""

import ctypes
import platform
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.compiled import Library, RunError, compile_model
from judges.models.controlled import parse
from judges.paths import PROGRAM, ROOT
from judges.program import assert_status, run_program

DIGITS = ROOT / "examples" / "digits"
STRICT_C = ["cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]

# It replaces the C library's allocator by one that counts.
TWO_MODELS = """
#include <stdio.h>
#include "digits.h"
#include "twice.h"

static int allocations;
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_memalign(size_t, size_t);
void* malloc(size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return ++allocations, __libc_calloc(count, size); }
void* aligned_alloc(size_t alignment, size_t size) { return ++allocations, __libc_memalign(alignment, size); }

int main(void) {
  static float pixels[DIGITS_INPUT_0_ELEMENTS], scores[DIGITS_OUTPUT_0_ELEMENTS];
  static float doubled[TWICE_OUTPUT_0_ELEMENTS];
  const int64_t batch = 4;
  digits_model* first = digits_create(2);
  twice_model* second = twice_create(1);
  const int when_created = allocations;
  int status = digits_run(first, &batch, (const void*[]){pixels}, (void*[]){scores});
  status |= twice_run(second, NULL, (const void*[]){scores}, (void*[]){doubled});
  const int while_running = allocations - when_created;
  float sum = 0;
  for (int i = 0; i < TWICE_OUTPUT_0_ELEMENTS; ++i) sum += doubled[i];
  printf("%d %d %d %.3f", status, when_created > 0, while_running, sum);
  digits_destroy(first);
  twice_destroy(second);
  return 0;
}
"""


def printed(*words):
    result = run_program(words)
    assert_status(result, 0)
    return result.stdout


def compile_text(text, folder, name):
    onnx.save(parse(text), folder / f"{name}.onnx")
    return compile_model(folder / f"{name}.onnx", folder)


def test_each_size_gives_mxnets_outputs(digits, images, mxnets_scores):
    library = Library(digits)
    for batch in (4, 1):
        assert_close(library.run({"data": images[:batch]}, [batch])["softmax_output"], mxnets_scores[:batch])
        assert library.shape("input_shape", (ctypes.c_int64 * 1)(batch), 0) == [batch, 1, 8, 8]


def test_another_size_is_an_error(digits, images):
    library = Library(digits)
    arguments, _ = library.arguments({"data": images[:4]}, [4])
    for sizes in ((ctypes.c_int64 * 1)(2), None):
        assert library.call("run", arguments[0], sizes, *arguments[2:]) == 1
        assert b"not compiled for these sizes" in library.call("error", library.instance)
        assert library.call("output_shape", sizes, 0, None) == -1


def test_buffers_that_are_missing_or_overlap_are_an_error(digits, images):
    library = Library(digits)
    (instance, sizes, inputs, outputs), _ = library.arguments({"data": images[:1].copy()}, [1])
    assert library.call("run", instance, sizes, None, outputs) == 2
    assert library.call("run", instance, sizes, inputs, inputs) == 2


def test_buffers_need_only_the_alignment_of_their_elements(digits, images, mxnets_scores):
    library = Library(digits)
    pixels, scores = np.zeros(4 * 64 + 1, "f")[1:], np.zeros(4 * 10 + 1, "f")[1:]
    pixels[:] = images[:4].ravel()
    pointers = [(ctypes.c_void_p * 1)(array.ctypes.data) for array in (pixels, scores)]
    assert library.call("run", library.instance, (ctypes.c_int64 * 1)(4), *pointers) == 0
    assert_close(scores.reshape(4, 10), mxnets_scores[:4])


def test_an_index_outside_its_table_is_an_error_and_the_next_run_works(tmp_path):
    text = "g (int64[2] i) => (float[2] y) <float[3] table = {5, 6, 7}> { y = Gather(table, i) }"
    library = Library(compile_text(text, tmp_path, "lookup"))
    with pytest.raises(RunError, match="index 3") as error:
        library.run({"i": np.int64([0, 3])})
    assert error.value.status == 3
    assert library.run({"i": np.int64([-1, 1])})["y"].tolist() == [7, 6]


def test_an_arena_of_the_callers_may_hold_anything(digits, images, mxnets_scores):
    library = Library(digits)
    size = library.call("arena_bytes", 1)
    arena = np.full(size + 1, 0xFF, np.uint8)
    address = ctypes.c_void_p(arena.ctypes.data + 1)
    assert library.call("create_in", 1, address, ctypes.c_size_t(size - 1)) is None
    library.call("destroy", library.instance)
    library.instance = ctypes.c_void_p(library.call("create_in", 1, address, ctypes.c_size_t(size)))
    assert_close(library.run({"data": images[:4]}, [4])["softmax_output"], mxnets_scores[:4])


def test_instances_run_in_parallel(digits, images, mxnets_scores):
    def work(first):
        library, rows = Library(digits, threads=2), slice(first, first + 4)
        for _ in range(100):
            assert_close(library.run({"data": images[rows]}, [4])["softmax_output"], mxnets_scores[rows])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [0, 4, 8]))


def test_two_models_link_into_one_program_and_run_without_allocating(digits, tmp_path):
    compile_text("g (float[4,10] x) => (float[4,10] y) { y = Add(x, x) }", tmp_path, "twice")
    (tmp_path / "main.c").write_text(TWO_MODELS)
    folder = Path(digits["output"])
    libraries = [folder / "libdigits.a", tmp_path / "libtwice.a", "-lm", "-pthread"]
    printed(*STRICT_C, tmp_path / "main.c", "-I", folder, *libraries, "-o", tmp_path / "main")
    assert printed(tmp_path / "main") == "0 1 0 8.000"


def test_only_its_own_names_are_visible_and_only_the_c_library_is_needed(digits):
    folder = Path(digits["output"])
    for options in (["--dynamic", folder / "libdigits.so"], ["--extern-only", folder / "libdigits.a"]):
        names = re.findall(r"^\w+ \w (\S+)$", printed("nm", "--defined-only", *options), re.MULTILINE)
        assert "digits_run" in names
        assert [name for name in names if not name.startswith("digits_")] == []
    needed = re.findall(r"NEEDED +lib(\w+)", printed("objdump", "-p", folder / "libdigits.so"))
    assert "c" in needed and set(needed) <= {"c", "m", "pthread"}


def test_no_step_needs_the_cpp_library(tmp_path):
    objects = tmp_path / "objects.a"
    gates = re.findall(r"^  k\w+", (ROOT / "src/kernels/simd/gates.h").read_text(), re.MULTILINE)
    only_sessions = f"--remove-section=.rela.*gate_pointerILi{gates.index('  kOnlySessions')}E*"
    printed(
        "objcopy",
        "--remove-section=.eh_frame",
        only_sessions,
        PROGRAM.with_name("libnnferry_standalone.a"),
        objects,
    )
    steps = re.findall(r" T (\w+3runERKNS0_4CallE)", printed("nm", objects))
    assert len(steps) > 50
    roots = [f"-Wl,--undefined={step}" for step in steps]
    printed("cc", "-r", "-nostdlib", "-Wl,--gc-sections", *roots, objects, "-o", tmp_path / "steps.o")
    used = re.findall(r"R_\w+ +(.+)", printed("objdump", "--reloc", "--demangle", tmp_path / "steps.o"))
    assert {
        name for name in used if re.match(r"operator |std::__throw|__cxa|__gxx|_Unwind|hwy::", name)
    } == set()


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="no emulator of x86"
)
@pytest.mark.parametrize(
    ("cpu", "processor", "runs"),
    [
        ("x86-64", "qemu64", True),
        ("x86-64-v2", "Nehalem", True),
        ("x86-64-v3", "qemu64", False),
        ("x86-64-v3", "Haswell", True),
        ("x86-64-v4", "Haswell", False),
    ],
)
def test_a_processor_without_the_instructions_gets_null(cpu, processor, runs, tmp_path):
    compile_model(DIGITS, tmp_path, "--shape", "1,1,8,8", "--cpu", cpu, "--no-verify")
    printed(
        *STRICT_C,
        DIGITS / "read_digit.c",
        "-I",
        tmp_path,
        tmp_path / "libdigits.a",
        "-lm",
        "-pthread",
        "-o",
        tmp_path / "main",
    )
    result = run_program(["qemu-x86_64", "-cpu", processor, tmp_path / "main"])
    assert (result.returncode, result.stdout) == ((0, "This is a 7.\n") if runs else (1, ""))
