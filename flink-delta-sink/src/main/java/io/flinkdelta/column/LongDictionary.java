package io.flinkdelta.column;

/** A dictionary of fixed-width values. */
public final class LongDictionary extends Dictionary<LongColumn> {
    private final LongColumn entries;

    public LongDictionary(int bitWidth) {
        this.entries = new LongColumn(bitWidth);
    }

    @Override
    public LongColumn entries() {
        return entries;
    }

    @Override
    public void lookUp(LongColumn column, int from, int to, int[] ids) {
        long[] values = column.values();
        for (int i = from; i < to; i++) {
            ids[i] = idOf(values[i]);
        }
    }

    public int idOf(long value) {
        long[] keys = entries.values();
        int slot = (int) ((value * SPREAD) >>> shift);
        for (; slots[slot] != 0; slot = (slot + 1) & (slots.length - 1)) {
            int id = slots[slot] - 1;
            if (keys[id] == value) {
                return id;
            }
        }
        entries.append(value);
        return occupy(slot, entries.values());
    }
}
