/** Files of tensors, on local disk or, with the Spark connector, at any Hadoop URI. */
package kindling.io;
