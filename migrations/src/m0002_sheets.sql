-- The applicant's changes to a returned request, as JSON. Nobody else sees them until they are submitted.
ALTER TABLE requests ADD COLUMN amendment TEXT;

-- 'added' or 'removed' while that is one of those changes.
ALTER TABLE attachments ADD COLUMN pending TEXT;
