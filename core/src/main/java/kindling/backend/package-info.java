/** Internal: may change in any release. Storage and the kernel interface; nothing of gradients. */
package kindling.backend;
