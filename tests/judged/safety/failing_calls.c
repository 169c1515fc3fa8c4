// A library for LD_PRELOAD that disturbs the Nth call that writes to the file system.
//
//   FAULT_AT       N, from 1
//   FAULT_SIGNAL   the signal to send before that call; without one, the call fails as on a full disk
//   FAULT_EMPTIES  a file to empty before that call, which then goes ahead
//   FAULT_LOG      a file that gets the name of the disturbed call
//   NO_TMPFILE     if set, the file system has no unnamed files, like NFS
//   NO_SYMLINK     if set, the file system has no links, like FAT

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int calls = 0;

static int setting(const char* name) { return getenv(name) != NULL ? atoi(getenv(name)) : 0; }

static int fails(const char* call) {
  if (++calls != setting("FAULT_AT")) return 0;
  const long log = syscall(SYS_openat, AT_FDCWD, getenv("FAULT_LOG"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  syscall(SYS_write, log, call, strlen(call));
  syscall(SYS_close, log);
  if (getenv("FAULT_EMPTIES") != NULL) return truncate(getenv("FAULT_EMPTIES"), 0);
  if (setting("FAULT_SIGNAL") != 0) return kill(getpid(), setting("FAULT_SIGNAL"));
  errno = ENOSPC;
  return 1;
}

int open(const char* path, int flags, ...) {
  const int is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = is_unnamed || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (is_unnamed && setting("NO_TMPFILE")) {
    errno = EOPNOTSUPP;
    return -1;
  }
  return fails("open") ? -1 : syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t write(int file, const void* bytes, size_t size) {
  return file > STDERR_FILENO && fails("write") ? -1 : syscall(SYS_write, file, bytes, size);
}

int fsync(int file) { return fails("fsync") ? -1 : syscall(SYS_fsync, file); }

// The descriptor is gone also where this fails.
int close(int file) {
  const int result = syscall(SYS_close, file);
  return fails("close") ? -1 : result;
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return fails("link") ? -1 : syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int symlink(const char* target, const char* path) {
  if (setting("NO_SYMLINK")) {
    errno = EPERM;
    return -1;
  }
  return fails("symlink") ? -1 : syscall(SYS_symlinkat, target, AT_FDCWD, path);
}

int rename(const char* from, const char* to) {
  return fails("rename") ? -1 : syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int mkdir(const char* path, mode_t mode) {
  return fails("mkdir") ? -1 : syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

int unlink(const char* path) { return fails("remove") ? -1 : syscall(SYS_unlinkat, AT_FDCWD, path, 0); }

int rmdir(const char* path) {
  return fails("remove") ? -1 : syscall(SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
}
