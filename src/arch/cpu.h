/*
 * What both Kerf and its runtime need from the CPU, without libc.
 *
 * A port provides, in a folder beside x86_64/:
 *   cpu.h          the constants and inline functions of x86_64/cpu.h
 *   walk.c         the stack walker declared in walk.h
 *   hooks.S        the routines and the pool of thunks declared in hooks.h
 *   system_call.S  the routines there for system calls
 *   context.h      the registers of a captured call
 *   replay.S       the replayer's routines, declared in arch/context.h
 *   the functions of code.h, stubs.h and relink.h, which decode and relocate instructions
 *   the functions of thread.h and debug.h, which work on a thread that ptrace has stopped
 */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/cpu.h"
#else
#error "Kerf runs on x86-64 only"
#endif
