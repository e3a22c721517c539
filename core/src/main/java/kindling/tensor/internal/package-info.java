/** Internal: may change in any release. What networks, files and Spark need beyond the API. */
package kindling.tensor.internal;
