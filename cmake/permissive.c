/* See permissive.cmake. */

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
