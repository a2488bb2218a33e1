package wakeline;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.admin.AdminClient;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.flink.kafka.shaded.org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.flink.kafka.shaded.org.apache.kafka.common.TopicPartition;
import org.apache.flink.kafka.shaded.org.apache.kafka.common.header.internals.RecordHeaders;

/**
 * Tells the job of messages that retention deleted before it read them. Kafka's consumer skips those silently.
 *
 * <p>Transactions and compaction leave gaps in the offsets too, so a gap counts only as far as it lies before the
 * partition's oldest offset. The count goes to the job as a message of partition -1, which no producer can send.
 * Checkpoints cover it like any other message, so it is counted once.
 */
public class DeletedUnread implements ConsumerInterceptor {
    private final Map nextOffsets = new HashMap();
    private Map settings;
    private AdminClient admin;

    public void configure(Map given) {
        settings = given;
    }

    public ConsumerRecords onConsume(ConsumerRecords polled) {
        Map byPartition = new HashMap();
        for (Object each : polled.partitions()) {
            TopicPartition partition = (TopicPartition) each;
            List records = polled.records(partition);
            ConsumerRecord first = (ConsumerRecord) records.get(0);
            long deleted;
            try {
                deleted = deletedBefore(partition, first.offset());
            } catch (Exception unanswered) { // the consumer would swallow an Exception, and the count with it
                throw new Error("Kafka did not say whether it has deleted unread messages.", unanswered);
            }
            nextOffsets.put(partition, Long.valueOf(((ConsumerRecord) records.get(records.size() - 1)).offset() + 1));
            if (deleted > 0) {
                records = new ArrayList(records);
                records.add(0, notice(first, deleted));
            }
            byPartition.put(partition, records);
        }
        return new ConsumerRecords(byPartition, polled.nextOffsets());
    }

    private long deletedBefore(TopicPartition partition, long offset) throws Exception {
        Long next = (Long) nextOffsets.get(partition);
        Object atSubmission = settings.get("wakeline.offset." + partition.partition());
        long start = atSubmission == null ? 0 : Long.parseLong((String) atSubmission);
        long expected = next == null ? start : next.longValue();
        if (offset <= expected) {
            return 0;
        }
        if (admin == null) {
            admin = AdminClient.create(settings);
        }
        Object oldest = admin.listOffsets(Collections.singletonMap(partition, OffsetSpec.earliest()))
                .partitionResult(partition).get();
        long end = Math.min(offset, ((ListOffsetsResult.ListOffsetsResultInfo) oldest).offset());
        if (next == null && end > expected) {
            expected = Math.max(expected, checkpointed(partition)); // the job may have restarted since its submission
        }
        return end - expected;
    }

    /** Flink commits each checkpoint's offsets to the consumer group. */
    private long checkpointed(TopicPartition partition) throws Exception {
        String group = (String) settings.get("group.id");
        Map offsets = (Map) admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
        Object committed = offsets.get(partition);
        return committed == null ? 0 : ((OffsetAndMetadata) committed).offset();
    }

    private static ConsumerRecord notice(ConsumerRecord next, long deleted) {
        byte[] count = Long.toString(deleted).getBytes();
        return new ConsumerRecord(next.topic(), -1, next.offset() - 1, next.timestamp(), next.timestampType(),
                -1, count.length, null, count, new RecordHeaders(), Optional.empty());
    }

    public void onCommit(Map offsets) {}

    public void close() {
        if (admin != null) {
            admin.close(Duration.ZERO);
        }
    }
}
