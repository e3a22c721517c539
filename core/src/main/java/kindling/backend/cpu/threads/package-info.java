/** Internal: shares a kernel's work among threads, and lends them working buffers. */
package kindling.backend.cpu.threads;
