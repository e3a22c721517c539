/** Internal: may change in any release. Stores, strict JSON and the parts of a safetensors file. */
package kindling.io.internal;
