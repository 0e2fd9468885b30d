variable "name" {}

resource "openstack_objectstorage_account_v1" "own" {
  metadata = { (var.name) = "said" }
}

resource "openstack_objectstorage_container_v1" "archive" {
  name = "${var.name}-archive"
}

resource "openstack_objectstorage_container_v1" "site" {
  name           = var.name
  container_read = ".r:*"
  content_type   = "application/json"
  force_destroy  = true
  metadata       = { Temp-URL-Key = "a key for the tests", Web_Index = "index.html" }

  versioning_legacy {
    type     = "versions"
    location = openstack_objectstorage_container_v1.archive.name
  }
}

resource "openstack_objectstorage_object_v1" "page" {
  container_name = openstack_objectstorage_container_v1.site.name
  name           = "index.html"
  content        = "<p>Hello</p>"
  delete_at      = "2100-01-01T00:00:00Z"
}

resource "openstack_objectstorage_tempurl_v1" "page" {
  container = openstack_objectstorage_container_v1.site.name
  object    = openstack_objectstorage_object_v1.page.name
  ttl       = 60
}
