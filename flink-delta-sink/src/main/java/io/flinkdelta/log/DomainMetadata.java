package io.flinkdelta.log;

import static java.util.Objects.requireNonNull;

/** The configuration of one named domain, which only its owner understands. */
public record DomainMetadata(String domain, String configuration, boolean removed) implements Action {
    public DomainMetadata {
        requireNonNull(domain, "domain");
    }
}
