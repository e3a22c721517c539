/** Internal: reads and writes saved models, layer descriptions and state dicts. */
package kindling.nn.internal.format;
