/** Internal: may change in any release. Small parts that several layers share. */
package kindling.internal;
