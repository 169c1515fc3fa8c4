/* See permissive.cmake. */

#include <stdio.h>

/* libtiff.a is built for programs, and in a shared library it can reach only a copy of this variable. */
extern FILE* __real_stderr;
__attribute__((visibility("hidden"))) FILE* __wrap_stderr;
__attribute__((constructor)) static void copy_stderr(void) { __wrap_stderr = __real_stderr; }

/* A TIFF image in the fax format JBIG is refused. */
int TIFFInitJBIG(void* tiff, int scheme) {
  (void)tiff;
  (void)scheme;
  return 0;
}

/* Tables of functions for encrypted ZIP files. libarchive calls them only once it has a password, and gets
 * none. */
const void* const __archive_cryptor[16] = {0};
const void* const __archive_hmac[16] = {0};
