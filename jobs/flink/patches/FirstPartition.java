package wakeline;

import java.util.Map;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.producer.RecordMetadata;

/**
 * Sends all messages of one topic to its first partition. The connector has no such setting for a single topic.
 *
 * <p>The job takes a missing receipt for an aborted transaction, and sends its rows again. So receipts must come back
 * in order, even after somebody has added partitions to their topic.
 */
public class FirstPartition implements ProducerInterceptor {
    private Object topic;

    public void configure(Map settings) {
        topic = settings.get("wakeline.first.partition.topic");
    }

    public ProducerRecord onSend(ProducerRecord record) {
        if (!record.topic().equals(topic)) {
            return record;
        }
        return new ProducerRecord(
                record.topic(), Integer.valueOf(0), record.timestamp(), record.key(), record.value(), record.headers());
    }

    public void onAcknowledgement(RecordMetadata metadata, Exception exception) {}

    public void close() {}
}
