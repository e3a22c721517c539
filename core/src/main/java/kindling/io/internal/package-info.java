/** Internal: may change in any release. Stores, strict JSON, and the parts of tensors' files. */
package kindling.io.internal;
